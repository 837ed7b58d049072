"""Against rrBLUP and long BGLR chains on wheat599. references/make.R makes the values."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gsnb

FOLDER = Path(__file__).parent / "references"
LINES = pd.read_csv(FOLDER / "lines.csv", index_col=0)
VARIANCES = pd.read_csv(FOLDER / "variances.csv", index_col=0)


@pytest.fixture(scope="module")
def K(wheat):
    assert list(wheat.markers.index) == [str(line) for line in LINES.index]
    return gsnb.grm(wheat.markers).to_numpy()


def variances(model):
    return [model.genetic_variance_, model.residual_variance_]


def assert_agrees_with_chain(ours, chain):
    assert np.corrcoef(ours, chain)[0, 1] >= 0.999
    assert np.abs(ours - chain).max() <= 0.03


def test_grm_is_rrblups(K):
    np.testing.assert_allclose(K[0], LINES["kinship_to_first"], atol=1e-6)


def test_reml_is_rrblups(wheat, K):
    y = wheat.phenotypes["GY_E1"][:500]
    model = gsnb.GBLUP(kernel="precomputed").fit(K[:500, :500], y)
    np.testing.assert_allclose(variances(model), VARIANCES.loc["reml"], atol=1e-4)
    np.testing.assert_allclose(model.predict(K[:, :500]), LINES["reml"], atol=1e-4)
    np.testing.assert_allclose(
        gsnb.GBLUP().fit(wheat.markers[:500], y).predict(wheat.markers), LINES["reml"], atol=1e-4
    )


def test_repeated_records_with_a_fixed_effect_are_rrblups(wheat, K):
    y = np.r_[wheat.phenotypes["GY_E2"], wheat.phenotypes["GY_E4"][:300] + 1]
    lines, environment = np.r_[0:599, 0:300], ["first"] * 599 + ["second"] * 300
    model = gsnb.GBLUP(kernel="precomputed").fit(K, y, lines=lines, fixed=environment)
    np.testing.assert_allclose(variances(model), VARIANCES.loc["repeated"], atol=1e-4)
    predicted = model.predict(K, fixed=["first"] * 599)
    np.testing.assert_allclose(predicted - predicted.mean(), LINES["repeated_u"], atol=1e-4)


def test_the_posterior_is_bglrs(wheat, K):
    model = gsnb.GBLUP("bayes", "precomputed").fit(K[:500, :500], wheat.phenotypes["GY_E1"][:500])
    mean, std_error = model.predict(K[:, :500], return_std=True, diagonal=np.diag(K))
    assert_agrees_with_chain(mean, LINES["bayes"])
    assert_agrees_with_chain(std_error, LINES["bayes_sd"])
    np.testing.assert_allclose(variances(model), VARIANCES.loc["bayes"], rtol=0.02)


def test_tgblup_is_bglrs(wheat, K):
    y = wheat.phenotypes["GY_E1"]
    model = gsnb.TGBLUP("precomputed").fit(K, y > y.quantile(0.8))
    assert_agrees_with_chain(model.predict_proba(K, diagonal=np.diag(K))[:, 1], LINES["ordinal"])
    assert model.genetic_variance_ == pytest.approx(VARIANCES.loc["ordinal", "genetic"], rel=0.15)
