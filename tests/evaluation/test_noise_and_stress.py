from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from generated_cohorts import cohort
from invarix.evaluation.cross_validation import fit_folds, task_of
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.noise import (
    NOISES,
    PER_SAMPLE,
    STRENGTHS,
    Spread,
    StressTest,
    draw,
    paper_noise,
    proportionate_noise,
    stress_rows,
)
from invarix.evaluation.splits import assign_folds
from invarix.models.portable import preprocessing_for
from invarix.models.predictors import predicted_codes
from invarix.models.registry import ModelSpec, build_classifier
from invarix.preprocess.quality import relative_depths

TRAIN, TEST = np.arange(30), np.arange(30, 200)


def fitted(data, model):
    steps = preprocessing_for(data, {"model": model})
    (predictor,) = fit_folds(build_classifier({"model": model}), task_of(data, steps), [TRAIN])
    return steps, predictor


def changed_by(data, model):
    steps, predictor = fitted(data, model)
    predicted = StressTest(data, steps, seed=0).predict([predictor], TEST)[0]
    return {row["noise"] for row in stress_rows(predicted, data.codes[TEST]) if row["changed"]}


def test_the_papers_noise_has_the_papers_distributions():
    draws, X = draw(np.random.default_rng(0), 2000), np.tile([0.0, 1.0], (2000, 1))
    offsets, ones = paper_noise(X, "affine", 3, draws).T
    assert stats.kstest(offsets, stats.uniform(-3, 6).cdf).pvalue > 0.01
    assert stats.kstest(ones - offsets, stats.uniform(0, 3).cdf).pvalue > 0.01
    bent = paper_noise(X, "exponential", 3, draws)
    np.testing.assert_allclose(np.log(bent), 0.2 * paper_noise(X, "scale", 3, draws), atol=1e-12)
    assert all(paper_noise(X, kind, 0, draws) is X for kind in NOISES)


@pytest.mark.parametrize("scale", ["log2", "linear", "counts"])
@pytest.mark.parametrize("kind", PER_SAMPLE)
def test_noise_keeps_each_samples_order_and_follows_the_datas_units(kind, scale):
    X, draws = cohort(scale=scale).matrix, draw(np.random.default_rng(0), 24)

    def noisy(values):
        spread = Spread.of(values, logged=scale == "log2")
        return proportionate_noise(values, kind, max(STRENGTHS), draws, spread)

    assert not np.allclose(noisy(X), X)
    assert (stats.rankdata(noisy(X), axis=1) == stats.rankdata(X, axis=1)).all()
    np.testing.assert_allclose(noisy(1000 * X), 1000 * noisy(X), 1e-9)
    assert scale != "counts" or noisy(X).min() >= 0


@pytest.mark.parametrize("invariance", ["none", "scale", "shift", "affine", "monotone"])
def test_only_the_noise_outside_a_class_changes_its_calls(invariance):
    changed = changed_by(cohort(samples=200, signal=0.4), f"svm-l2-{invariance}")
    uncovered = {kind for kind in PER_SAMPLE if invariance not in NOISES[kind].withstood_by}
    assert changed == uncovered | {"gene-wise"}


def test_thinning_costs_a_model_of_counts_what_no_change_of_scale_does():
    data = cohort(samples=200, signal=0.4, scale="counts", normalise="cpm")
    data = replace(data, depths=relative_depths(data))
    steps, predictor = fitted(data, "svm-l1-none")
    stress = StressTest(data, steps, seed=0)
    rows = stress_rows(stress.predict([predictor], TEST)[0], data.codes[TEST])
    changed = [row["changed"] for row in rows if row["noise"] == "thinning"]
    assert changed[0] == 0 < 0.1 < changed[-1]
    assert stress._thinned([0], np.arange(60), [0.25]).sum() == pytest.approx(
        data.matrix[0].sum() / 4, rel=0.03
    )


def test_noise_comes_before_preprocessing():
    settings = {"samples": 200, "signal": 0.4, "scale": "counts"}
    assert "shift" in changed_by(cohort(**settings), "svm-l1-shift")
    assert "scale" in changed_by(cohort(**settings), "svm-l1-none")
    assert "scale" not in changed_by(cohort(**settings, normalise="cpm"), "svm-l1-none")


@pytest.mark.parametrize("normalise", ["none", "upper-quartile"])
def test_a_samples_result_does_not_depend_on_its_fold(normalise):
    data = cohort(samples=200, signal=0.4, scale="counts", normalise=normalise)
    data = replace(data, depths=relative_depths(data))
    steps, predictor = fitted(data, "svm-l1-none")
    stress = StressTest(data, steps, seed=0)
    together = stress.predict([predictor], TEST)[0]
    assert (stress.predict([predictor], TEST[5:50])[0] == together[:, 5:50]).all()
    assert (together[0] == predicted_codes(predictor.scores(steps.apply(data.matrix[TEST])))).all()


def test_a_large_cohort_is_stressed_on_a_share_of_each_class():
    data = cohort(samples=1500, classes=3)
    steps, predictor = fitted(data, "svm-l2-none")
    predicted = StressTest(data, steps, seed=0).predict([predictor], np.arange(1500))[0]
    assert list(np.bincount(data.codes[predicted[0] >= 0])) == [167] * 3
    assert stress_rows(predicted, data.codes)[0]["accuracy"] > 0.9


@pytest.mark.parametrize("normalise", ["none", "cpm"])
def test_models_that_share_a_job_get_what_each_does_alone(normalise):
    data = cohort(samples=40, signal=0.4, scale="counts", normalise=normalise)
    data = replace(data, depths=relative_depths(data))
    models = [ModelSpec.of(f"svm-{name}") for name in ("l2-none", "l1-none", "l2-affine")]
    folds = assign_folds(data.codes, None, 4, 2, 0)
    together = FoldWork(data, models[0], folds, 0, True).cross_validate_all(models)
    for model, shared in zip(models, together, strict=True):
        alone = FoldWork(data, model, folds, 0, True).cross_validate()
        for field in ("scores", "stressed", "nested", "selected", "sizes", "fitted"):
            np.testing.assert_equal(getattr(shared, field), getattr(alone, field))
