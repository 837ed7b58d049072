"""The criterion, the searches and the bound, against the textbook and against enumeration."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from gsnb.concepts.pev_ga import ridge_pev
from gsnb.training.bound import lower_bound, nearest_weights, tangent
from gsnb.training.components import feature_scores, iterated_scores
from gsnb.training.exchange import exchange, optimise, starting_set, swap_gains, update_for_swap
from gsnb.training.genetic import genetic_algorithm
from gsnb.training.limits import Limits
from gsnb.training.problem import design_problem

seeds = st.integers(0, 10**6)


def random_limits(rng, count, size):
    """Limits built round a random set, so that some set meets them."""
    families = int(rng.integers(1, 5))
    family = rng.integers(families, size=count)
    counts = np.bincount(family[rng.choice(count, size, replace=False)], minlength=families)
    least = np.maximum(counts - rng.integers(3, size=families), 0)
    return Limits(size, family, least, counts + rng.integers(3, size=families))


def holds(limits, rows):
    counts = np.bincount(limits.family[list(rows)], minlength=len(limits.least))
    return len(set(rows)) == limits.size and (limits.least <= counts).all() and (counts <= limits.most).all()


def small_case(seed, count=12):
    rng = np.random.default_rng(seed)
    width, ridge = int(rng.integers(1, 9)), float(rng.choice([0.01, 1, 10]))
    candidates, targets, included = (rng.normal(size=(rows, width)) for rows in (count, 3, rng.integers(3)))
    limits = random_limits(rng, count, int(rng.integers(1, 7)))

    def textbook(rows):
        return ridge_pev(np.vstack([included, candidates[list(rows)]]), targets, ridge)

    return design_problem(candidates, targets, limits, ridge, included), textbook, rng


def allowed_sets(limits):
    return [rows for rows in combinations(range(len(limits.family)), limits.size) if holds(limits, rows)]


@given(seeds)
def test_default_finds_the_optimum_and_the_bound_stays_below_it(seed):
    problem, textbook, rng = small_case(seed)
    best = min(map(textbook, allowed_sets(problem.limits)))
    chosen = optimise(problem, seed=seed)
    assert holds(problem.limits, chosen)
    assert problem.pev(chosen) == pytest.approx(textbook(chosen)) == pytest.approx(best, rel=1e-5)
    # From a poor set, so that the bound is not merely capped by the optimum itself.
    assert 0 <= lower_bound(problem, problem.limits.draw(rng)) <= best * (1 + 1e-9)
    assert tangent(problem, 2 * rng.random(12))[2] <= best * (1 + 1e-9)


@given(seeds)
def test_best_has_the_highest_sum_of_any_allowed_set(seed):
    rng = np.random.default_rng(seed)
    limits, scores = random_limits(rng, 10, int(rng.integers(1, 11))), rng.normal(size=10)
    assert tuple(limits.best(scores)) == max(allowed_sets(limits), key=lambda rows: scores[list(rows)].sum())


@given(seeds)
def test_swap_gains_equal_recomputation(seed):
    problem, textbook, rng = small_case(seed)
    chosen = problem.limits.draw(rng)
    outsiders = np.setdiff1d(np.arange(12), chosen)
    for (i, j), gain in np.ndenumerate(swap_gains(problem, chosen, outsiders)):
        swapped = [*np.delete(chosen, i), outsiders[j]]
        expected = textbook(chosen) - textbook(swapped) if holds(problem.limits, swapped) else -np.inf
        assert gain == pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("width", [4, 30])
def test_updates_equal_recomputation_after_many_swaps(width):
    rng = np.random.default_rng(width)
    X, T = rng.normal(size=(25, width)), np.diag(rng.random(width))

    def afresh(rows):
        A = np.linalg.inv(X[rows].T @ X[rows] + np.eye(width))
        return X @ A @ X.T, X @ A @ np.sqrt(T)

    order = np.arange(25)
    a, C = afresh(order[:10])
    for i, j in zip(rng.integers(10, size=100), rng.integers(10, 25, size=100), strict=True):
        update_for_swap(a, C, order[i], order[j])
        order[[i, j]] = order[[j, i]]
    assert np.allclose(np.hstack([a, C]), np.hstack(afresh(order[:10])), atol=1e-8)


@given(seeds)
def test_every_search_keeps_the_limits(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([8, 40, 200]))
    limits = random_limits(rng, count, int(rng.integers(1, count + 1)))
    problem = design_problem(rng.normal(size=(count, 5)), rng.normal(size=(4, 5)), limits)
    evolution = genetic_algorithm(problem, generations=4, restarts=2, population=12, seed=seed)
    assert holds(limits, evolution.chosen) and holds(limits, optimise(problem, seed=seed, children=4))
    assert (np.diff(evolution.history) <= 0).all()
    assert problem.pev(evolution.chosen) == evolution.history.min()


@pytest.mark.parametrize(("count", "size"), [(900, 250), (2500, 600), (12_000, 3)])
def test_exchange_with_short_lists_ends_where_no_swap_at_all_helps(count, size):
    rng = np.random.default_rng(0)
    limits = random_limits(rng, count, size)
    problem = design_problem(rng.normal(size=(count, 20)), rng.normal(size=(30, 20)), limits)
    chosen = exchange(problem, limits.draw(rng))
    assert holds(limits, chosen)
    assert swap_gains(problem, chosen, np.setdiff1d(np.arange(count), chosen)).max() < 1e-10


@given(seeds)
def test_one_target_starts_from_the_best_line_at_each_step(seed):
    rng = np.random.default_rng(seed)
    candidates, target = rng.normal(size=(12, 5)), rng.normal(size=(1, 5))
    problem, expected = design_problem(candidates, target, 4), []
    for _ in range(4):
        others = set(range(12)) - set(expected)
        expected.append(min(others, key=lambda row: ridge_pev(candidates[[*expected, row]], target, 1)))
    assert list(starting_set(problem, rng)) == sorted(expected)

    limits = random_limits(rng, 12, int(rng.integers(1, 13)))
    assert holds(limits, starting_set(design_problem(candidates, target, limits), rng))


@given(seeds)
def test_nearest_weights_are_allowed_and_nearest(seed):
    rng = np.random.default_rng(seed)
    limits, values = random_limits(rng, 9, int(rng.integers(1, 9))), 2 * rng.normal(size=9)
    member = np.arange(len(limits.least))[:, None] == limits.family
    weights = nearest_weights(values, limits)
    assert weights.sum() == pytest.approx(limits.size) and weights.min() >= 0 and weights.max() <= 1
    assert (limits.least - 1e-9 <= member @ weights).all() and (member @ weights <= limits.most + 1e-9).all()
    # The nearest point of a convex set makes an obtuse angle with each of the set's corners.
    for rows in allowed_sets(limits):
        assert (values - weights) @ (np.bincount(rows, minlength=9) - weights) < 1e-9


def test_the_bound_reaches_the_best_fractional_design():
    rng = np.random.default_rng(1)
    X, targets = rng.normal(size=(15, 4)), rng.normal(size=(5, 4))
    relaxed = minimize(
        lambda w: ridge_pev(X * np.sqrt(abs(w))[:, None], targets, 1),
        np.full(15, 0.2),
        bounds=[(0, 1)] * 15,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 3},
        tol=1e-10,
    )
    assert lower_bound(design_problem(X, targets, 3), np.arange(3)) == pytest.approx(relaxed.fun, rel=1e-4)


def test_iterated_scores_are_exact_when_the_rank_is_low():
    Z = np.random.default_rng(0).normal(size=(300, 12))
    iterated, exact = iterated_scores(lambda columns: Z @ (Z.T @ columns), 300, 40), feature_scores(Z, 40)
    assert iterated.shape == exact.shape == (300, 12)
    assert np.allclose(abs(iterated), abs(exact))
