import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gsnb


def exceptions(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "a weight is a precision, not a repeat count"}


@parametrize_with_checks(
    [gsnb.GBLUP(), gsnb.GBLUP("bayes"), gsnb.TGBLUP()], expected_failed_checks=exceptions
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture
def data(wheat):
    return wheat.markers[:150], wheat.phenotypes["GY_E1"][:150]


def test_pipelines_and_splitters_take_markers_or_a_kinship(data):
    X, y = data
    folds = KFold(3, shuffle=True, random_state=0)
    by_markers = cross_val_predict(make_pipeline(VarianceThreshold(), gsnb.GBLUP()), X, y, cv=folds)
    by_kinship = cross_val_predict(gsnb.GBLUP(kernel="precomputed"), gsnb.grm(X).to_numpy(), y, cv=folds)
    assert np.corrcoef(by_markers, by_kinship)[0, 1] > 0.99
    assert GridSearchCV(gsnb.GBLUP(), {"method": ["reml", "bayes"]}, cv=folds).fit(X, y).best_score_ > 0


@pytest.mark.parametrize("method", ["reml", "bayes"])
def test_the_origin_and_scale_of_a_kinship_change_nothing(data, method):
    X, y = data[0].loc[:, data[0][:120].std() > 0], data[1]
    K, results = gsnb.grm(X).to_numpy(), []
    for kinship in K, 7 * K + 3:
        model, own = gsnb.GBLUP(method, "precomputed").fit(kinship[:120, :120], y[:120]), np.diag(kinship)
        results.append(
            [
                *model.predict(kinship[:, :120], True, diagonal=own),
                model.reliability(kinship[:, :120], diagonal=own),
            ]
        )
    np.testing.assert_allclose(*results, atol=1e-6)
    np.testing.assert_allclose(
        results[0][:2], gsnb.GBLUP(method).fit(X[:120], y[:120]).predict(X, True), atol=1e-6
    )


@pytest.mark.parametrize("markers", [40, 150, 1279])
def test_marker_and_fixed_effects_rebuild_the_predictions(data, markers):
    X, rng = data[0].iloc[:, :markers], np.random.default_rng(0)
    fixed = pd.DataFrame({"site": rng.choice(["north", "south"], 150), "rain": rng.normal(500, 50, 150)})
    y = data[1] + 3 * (fixed["site"] == "south").to_numpy() + 0.02 * fixed["rain"].to_numpy()
    model = gsnb.GBLUP().fit(X, y, rng.uniform(1, 5, 150), fixed=fixed)
    effects = model.fixed_effects_
    rebuilt = (
        model.intercept_
        + pd.get_dummies(fixed)[effects.index].to_numpy(float) @ effects
        + (X - X.mean()) @ model.marker_effects_
    )
    np.testing.assert_allclose(model.predict(X, fixed=fixed), rebuilt, atol=1e-8)
    assert effects["site_south"] - effects["site_north"] == pytest.approx(3, abs=0.5)
    with pytest.raises(gsnb.InputError, match="site_east"):
        model.predict(X, fixed=fixed.assign(site="east"))


def test_a_weight_is_a_precision(data):
    plain, weighted = gsnb.GBLUP().fit(*data), gsnb.GBLUP().fit(*data, sample_weight=np.full(150, 4))
    assert weighted.residual_variance_ == pytest.approx(4 * plain.residual_variance_)
    np.testing.assert_allclose(weighted.predict(data[0]), plain.predict(data[0]))


def test_a_marker_unread_in_training_says_nothing_about_new_lines(data):
    X, y = data
    model = gsnb.GBLUP().fit(X[:100].assign(unread=np.nan, same=2.0), y[:100])
    expected = gsnb.GBLUP().fit(X[:100], y[:100]).predict(X[100:], True)
    np.testing.assert_allclose(model.predict(X[100:].assign(unread=2.0, same=2.0), True), expected)


@pytest.mark.parametrize(("noise", "heritability"), [(0, 1), (1e6, 0)])
def test_heritability_at_an_edge_gives_finite_results(data, noise, heritability):
    X = data[0].to_numpy()
    least = np.linalg.svd(X - X.mean(axis=0))[0][:, -2]  # a direction in which relatives differ
    model = gsnb.GBLUP().fit(X, gsnb.grm(X).to_numpy() @ data[1] + noise * least)
    assert model.heritability_ == pytest.approx(heritability, abs=1e-3)
    assert np.isfinite(model.predict(X, True)).all()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda X, y: gsnb.GBLUP().fit(X, 0 * y), "constant"),
        (lambda X, y: gsnb.GBLUP().fit(0 * X, y), "No marker varies"),
        (lambda X, y: gsnb.GBLUP("gibbs").fit(X, y), "'reml' or 'bayes'"),
        (lambda X, y: gsnb.GBLUP(kernel="precomputed").fit(X, y), "square"),
        (lambda X, y: gsnb.GBLUP(kernel="precomputed").fit(gsnb.grm(X)[::-1], y), "different orders"),
        (lambda X, y: gsnb.GBLUP().fit(X, y, lines=["nobody"] * 150), "no row for the lines 'nobody'"),
        (
            lambda X, y: gsnb.GBLUP(kernel="precomputed").fit(gsnb.grm(X), y).predict(gsnb.grm(X), True),
            "diagonal=",
        ),
        (lambda X, y: gsnb.GBLUP().fit(gsnb.open_genotypes(X), y), "to_frame"),
        (lambda X, y: gsnb.TGBLUP().fit(X, y > 100), "1 class"),
        (lambda X, y: gsnb.TGBLUP().fit(X, y > y.mean(), fixed=y), "fixed effects alone"),
    ],
)
def test_bad_input_names_its_cause(data, attempt, message):
    with pytest.raises(gsnb.InputError, match=message):
        attempt(*data)


def test_the_same_lines_in_another_order_are_refused(data):
    X, y = data
    for model, values in (gsnb.GBLUP(), y), (gsnb.TGBLUP(), y > 0):
        with pytest.raises(gsnb.InputError, match="different orders"):
            model.fit(X, values[::-1])
    numbered = pd.DataFrame(gsnb.grm(X).to_numpy())
    with pytest.raises(gsnb.InputError, match="not in the order"):
        gsnb.GBLUP(kernel="precomputed").fit(numbered, y).predict(numbered.iloc[:, ::-1])


def test_records_that_cannot_be_fitted_name_their_cause(data):
    X, y = data[0][:4], data[1][:4].to_numpy()
    for message, fit in {
        "more than one row": lambda: gsnb.GBLUP().fit(X.iloc[[0, 0, 1, 2]], y, lines=X.index),
        "of one line": lambda: gsnb.GBLUP().fit(X, y, lines=X.index[[0] * 4]),
        "finite": lambda: gsnb.GBLUP().fit(X, y, fixed=[np.inf, 1, 2, 3]),
        "'reml' or 'bayes'": lambda: gsnb.GBLUP("ml", "mixture").fit(X, y),
        "too few": lambda: gsnb.TGBLUP().fit(X, [0, 1, 0, 1], fixed=list("abcd")),
    }.items():
        with pytest.raises(gsnb.InputError, match=message):
            fit()


def test_a_record_of_no_weight_takes_its_level_with_it(data):
    X, y = data
    levels = ["lost", *"ab" * 74, "a"]
    weighted = gsnb.GBLUP().fit(X, y, [0] + [1] * 149, fixed=levels)
    dropped = gsnb.GBLUP().fit(X, y[1:], fixed=levels[1:], lines=X.index[1:])
    np.testing.assert_allclose(weighted.predict(X), dropped.predict(X))


@pytest.mark.parametrize("kernel", ["gaussian", "epistatic", "mixture"])
def test_a_trait_that_its_fixed_effects_explain_has_no_error(data, kernel):
    X, y = data
    assert gsnb.GBLUP(kernel=kernel).fit(X, y, fixed=y).predict(X, True, fixed=y)[1].max() < 1e-5


@pytest.mark.parametrize("column", [[0, 2, np.inf], [np.nan, 2, -np.inf]])
def test_an_infinite_dosage_is_refused(column):
    with pytest.raises(ValueError, match="infinite"):
        gsnb.GBLUP().fit(np.column_stack([column, [0, 2, 2]]), [1, 2, 3])
