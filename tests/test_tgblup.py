"""Strides end where plain sweeps do, in fewer solves."""

import numpy as np
import pytest

from gsnb.models import tgblup
from gsnb.models.forms import smaller_form
from gsnb.models.relationship import from_markers


def counted(monkeypatch, name):
    calls, step = [], getattr(tgblup, name)
    monkeypatch.setattr(tgblup, name, lambda *given, **named: calls.append(name) or step(*given, **named))
    return calls


@pytest.mark.parametrize("trait", ["GY_E1", "GY_E2", "GY_E4", "GY_E5"])
def test_strides_end_where_sweeps_do_and_sooner(wheat, trait, monkeypatch):
    form = smaller_form(from_markers(wheat.markers.to_numpy(float)), np.arange(0, 599, 2))
    y, others = wheat.phenotypes[trait].to_numpy()[form.rows], np.arange(1, 599, 2)
    is_top = y > np.quantile(y, 0.8)
    strides, sweeps = counted(monkeypatch, "stride"), counted(monkeypatch, "sweep")
    quick = tgblup.fit_tgblup(form, is_top)
    assert not sweeps

    monkeypatch.setattr(tgblup, "_MOST_STRIDES", 0)
    plain = tgblup.fit_tgblup(form, is_top)
    assert len(strides) < len(sweeps)
    np.testing.assert_allclose(quick.predict(others), plain.predict(others), atol=1e-3)


def test_sweeps_take_over_when_markers_separate_the_classes(monkeypatch):
    dosages = np.random.default_rng(0).binomial(2, 0.4, (5, 20))[np.arange(250) % 5].astype(float)
    is_top, sweeps = np.arange(250) % 5 == 0, counted(monkeypatch, "sweep")
    fit = tgblup.fit_tgblup(smaller_form(from_markers(dosages), np.arange(250)), is_top)
    assert sweeps
    assert tgblup.sweep(fit.solution, np.where(is_top, 1, -1))[2] == pytest.approx(
        fit.genetic_variance, rel=1e-3
    )
    np.testing.assert_allclose(fit.predict(np.arange(5)), is_top[:5], atol=0.05)
