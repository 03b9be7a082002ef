"""Cohorts without a class signal, each with a flaw that could pass for one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from generated_cohorts import cohort
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.confounding import confounding_rows
from invarix.evaluation.cross_validation import fit_folds, task_of
from invarix.evaluation.fold_work import FoldWork
from invarix.evaluation.metrics import Target
from invarix.evaluation.performance import Performance
from invarix.evaluation.splits import assign_folds
from invarix.evaluation.verdict import judge
from invarix.models.registry import ModelSpec, build_learner
from invarix.preprocess.independence import check_independent
from invarix.preprocess.normalise import Preprocessing
from invarix.preprocess.quality import Quality
from invarix.sources.load import design, load_dataset
from invarix.spec import DatasetSpec

MODEL = ModelSpec.of("svm-l2-shift")


def dataset(values, codes, scale="log2", name="a", **fields):
    samples = [f"{name}{row}" for row in range(len(values))]
    sheet = {"sample": samples, "label": [f"class {code}" for code in codes]}
    sheet |= {field: list(map(str, cells)) for field, cells in fields.items()}
    steps = {"normalise": "cpm", "transform": "log2"} if scale == "counts" else {}
    features = [f"g{gene}" for gene in range(values.shape[1])]
    return Dataset.of(values.astype(float), features, sheet, scale, name=name, **steps)


def held_out(data, folds=None, repeats=3, model=MODEL):
    folds = assign_folds(data.codes, data.groups, 10, repeats, 0) if folds is None else folds
    return FoldWork(data, model, folds, 0, is_thorough=True).cross_validate()


def summary(data, **settings):
    data = design(data, DatasetSpec("a", expression="a.tsv", **settings))
    return held_out(data).judged_summary(confounding_rows(data, Quality.of(data), 0))


def measured_twice(error=0.3):
    """30 subjects. By default a subject's two samples correlate at 0.99, and others at 0.88."""
    random = np.random.default_rng(0)
    subjects = random.normal(8, 2.8, 1000) + random.normal(size=(30, 1000))
    return subjects.repeat(2, axis=0) + random.normal(0, error, (60, 1000)), np.arange(60) // 2 % 2


def test_subjects_measured_twice_do_not_pass_for_a_signal():
    data = dataset(*measured_twice())
    assert held_out(data).summary()["accuracy"] > 0.9  # if their samples could part
    assert summary(data)["verdict"] == "not shown"


@pytest.mark.parametrize("bias", [0, 2])
def test_another_cohort_may_not_measure_the_same_subjects_again(bias):
    values, codes = measured_twice()
    values[1::2] += np.random.default_rng(1).normal(0, bias, 1000)
    train, test = (dataset(values[at::2], codes[::2], name=name) for at, name in enumerate("ab"))
    with pytest.raises(InputError, match=r"'a0 = b0'.* more"):
        check_independent(train, test, "No")
    check_independent(train.take_samples(range(15)), test.take_samples(range(15, 30)), "No")


def with_effect_of(batches, codes, signal=0.0, **fields):
    random = np.random.default_rng(0)
    values = random.normal(8, 1, (len(codes), 300)) + random.normal(0, 0.5, (2, 300))[batches]
    values[:, :20] += signal * np.outer(codes, np.resize([1, -1], 20))
    return dataset(values, codes, **fields)


@pytest.mark.parametrize(
    "field", ["Batch", "plate_id", "site", "Sequencing run", "scan date:ch1", "Comment[flowcell]"]
)
def test_a_technical_field_that_equals_the_class_confounds_it(field):
    codes = np.arange(40) % 2
    row = summary(with_effect_of(codes, codes, **{field: np.array(["x", "y"])[codes]}))
    assert (row["accuracy"], row["verdict"], row["confounded_by"]) == (1, "confounded", field)


def test_a_field_that_equals_the_class_confounds_a_cohort_too_small_for_any_test():
    codes = np.arange(6) % 2
    assert summary(with_effect_of(codes, codes, plate=codes))["verdict"] == "confounded"


@pytest.mark.parametrize("pattern", ["2020-{m:02}-{d:02}T10:15:00", "{d}/{m}/20", "{m}{d:02}"])
def test_classes_that_were_scanned_one_after_the_other_are_confounded(pattern):
    codes = np.arange(40) // 20
    dates = [pattern.format(m=3 + code, d=1 + row % 20) for row, code in enumerate(codes)]
    assert summary(with_effect_of(codes, codes, scan_date=dates))["verdict"] == "confounded"


@pytest.mark.parametrize(("signal", "verdict"), [(0, "confounded"), (2, "better than chance")])
def test_a_field_that_partly_tracks_the_class_is_the_mark_to_beat(signal, verdict):
    codes = np.arange(80) % 2
    plates = np.where(np.arange(80) < 20, 1 - codes, codes)
    assert summary(with_effect_of(plates, codes, signal, plate=plates))["verdict"] == verdict


@pytest.mark.parametrize(("signal", "verdict"), [(0, "confounded"), (2, "better than chance")])
def test_a_field_that_nearly_names_the_class_is_harmless_if_calls_hold_within_it(signal, verdict):
    codes = np.arange(80) % 2
    plates = np.where(np.arange(80) < 12, 2, codes)
    row = summary(with_effect_of(plates % 2, codes, signal, plate=plates))
    assert 0.7 < row["balanced_accuracy_low"] < 0.925  # which the plate alone reaches
    assert (row["verdict"], row["holds_within"]) == (verdict, "plate" if signal else "")


def test_no_rule_on_a_field_alone_holds_within_it():
    random = np.random.default_rng(0)
    for _ in range(50):
        plates = random.integers(6, size=300)
        codes = np.where(random.random(300) < 0.8, plates % 3, random.integers(2, size=300))
        by_plate, right = (
            Performance(codes, np.eye(3)[calls][None], None, Target(None, np.ones(3) / 3))
            for calls in (plates % 3, codes)
        )
        assert not by_plate.holds_within(plates.astype(str))
        assert right.holds_within(plates.astype(str))
        assert not right.holds_within(codes.astype(str))


def test_fields_that_follow_from_the_diagnosis_confound_nothing():
    codes = np.arange(40) % 2
    names = (
        "diagnosis",
        "treatment",
        "tumor site",
        "platelets",
        "date of death",
        "germinal center",
    )
    fields = dict.fromkeys(names, codes) | {"site": np.array(["liver", "colon"])[codes]}
    fields |= {"Run": [f"SRR{row}" for row in range(40)], "plate": np.arange(40) // 10}
    assert summary(with_effect_of(codes, codes, **fields))["verdict"] == "better than chance"


def test_studies_of_unequal_class_shares_are_the_mark_to_beat_and_are_checked_apart():
    codes, studies = np.arange(80) // 40, np.arange(80) // 40
    studies[[0, 1, 78, 79]] = 1, 1, 0, 0
    data = with_effect_of(studies, codes, study=studies)
    data.matrix[studies == 1, :150] += 5
    checks = Quality.of(data)
    assert checks.measures["correlation"].min() > 0.25
    row = held_out(data).judged_summary(confounding_rows(data, checks, 0))
    assert (row["verdict"], row["confounded_by"]) == ("confounded", "study")


def test_subjects_that_repeat_unnamed_confound_any_result():
    codes = np.arange(40) % 2
    data = with_effect_of(codes, codes)
    assert summary(data)["verdict"] == "better than chance"
    assert summary(data, repeated_subjects=True)["confounded_by"] == "unknown subjects"


def test_survival_among_noise_genes_does_not_pass_for_a_signal(tmp_path):
    random, died = np.random.default_rng(0), np.arange(60) % 2
    table = pd.DataFrame(random.normal(8, 1, (60, 1000))).add_prefix("g")
    table = table.assign(os_months=random.uniform(5, 20, 60) + 60 * (1 - died), os_event=died)
    table.insert(0, "label", np.array(["alive", "dead"])[died])
    table.rename("s{}".format).to_csv(tmp_path / "e.csv", index_label="sample")
    spec = DatasetSpec("a", expression=str(tmp_path / "e.csv"), label="label", scale="log2")
    data = load_dataset(spec)
    assert "'os_months', 'os_event'" in " ".join(data.notes)
    assert held_out(data).judged_summary([])["verdict"] == "not shown"


def counts(thinned, signal=0.0):
    random, codes = np.random.default_rng(0), np.arange(60) % 2
    means = np.exp(random.normal(2, 2, 3000) + random.normal(0, 0.3, (60, 3000)))
    means[codes == 1, :100] *= np.exp(signal)
    depths = np.where(codes, thinned, 1) * random.uniform(0.8, 1.2, 60)
    return dataset(random.poisson(means * depths[:, None]), codes, "counts")


@pytest.mark.parametrize(
    ("thinned", "signal", "expected"),
    [
        (0.3, 0, ("confounded", "depth")),
        (1, 0, ("not shown", "")),
        (0.7, 1, ("better than chance", "")),
    ],
)
def test_depth_confounds_unless_the_calls_outlast_equal_depth(thinned, signal, expected):
    row = summary(counts(thinned, signal))
    assert (row["verdict"], row["confounded_by"]) == expected


@pytest.mark.parametrize("model", ["svm-l2-shift", "svm-l1-none", "weighted-voting", "knn-3"])
def test_barely_counted_genes_are_left_out_by_the_training_samples_alone(model):
    data, train = counts(0.3).take_features(range(300)), np.arange(40)
    task = task_of(data, Preprocessing.of(data))
    kept = (data.matrix[train] >= 10).sum(axis=0) >= 10
    assert kept.sum() < ((data.matrix >= 10).sum(axis=0) >= 10).sum()
    narrow = replace(task, X=task.X[:, kept].copy(), counted=None)
    found, _ = fit_folds(build_learner(model), task, [train, np.arange(20, 60)])
    (expected,) = fit_folds(build_learner(model), narrow, [train])
    np.testing.assert_allclose(found.scores(task.X), expected.scores(narrow.X), atol=1e-5)


def test_a_rare_class_that_is_never_called_is_named_and_gets_its_share():
    codes = (np.arange(60) < 6).astype(np.intp)
    result = held_out(with_effect_of(0 * codes, codes))
    row = result.judged_summary([])
    assert (row["accuracy"], row["unrecognised"], row["verdict"]) == (0.9, "class 1", "not shown")
    assert result.performance.probabilities[..., 1].mean() == pytest.approx(0.1, abs=0.02)
    assert row["brier"] < result.performance.prevalence_brier + 0.005


def cut_to_159_and_16(shared_data):
    stem = f"{shared_data}/transfer/breast_er/expo"
    files = {"expression": f"{stem}.tsv.gz", "samples": f"{stem}.samples.tsv"}
    data = load_dataset(DatasetSpec("a", label="label", scale="log2", **files))
    rare, common = (np.flatnonzero(data.codes == code) for code in (0, 1))
    return data.take_samples([*rare[:16], *common[:159]])


def test_a_real_rare_class_gets_its_share_of_the_probability(shared_data):
    data = cut_to_159_and_16(shared_data)
    result = held_out(data, model=ModelSpec.of("auto"))
    assert result.performance.probabilities[..., 0].mean() == pytest.approx(16 / 175, abs=0.03)
    assert result.judged_summary([])["brier"] < result.performance.prevalence_brier


def test_auto_gives_a_rare_class_of_noise_its_share():
    codes = (np.arange(60) < 6).astype(np.intp)
    result = held_out(with_effect_of(0 * codes, codes), model=ModelSpec.of("auto"))
    assert result.performance.probabilities[..., 1].mean() == pytest.approx(0.1, abs=0.02)
    assert result.judged_summary([])["brier"] < result.performance.prevalence_brier + 0.01


@pytest.mark.parametrize("classes", [2, 3])
def test_a_samples_probability_owes_nothing_to_its_label(classes, monkeypatch):
    from invarix.evaluation import fold_work

    data = cohort(samples=60, classes=classes, signal=0.6, positive="class 0", prevalence=0.5)
    nested = fold_work.nested_splits(data.codes, None, 0)
    monkeypatch.setattr(fold_work, "nested_splits", lambda *_: nested)
    relabelled = replace(
        data, sample_table=data.sample_table | {"label": ["class 1", *data.labels[1:]]}
    )
    first = held_out(data)
    second = replace(held_out(relabelled, first.folds), target=first.target)
    change = np.abs(first.performance.probabilities - second.performance.probabilities)
    assert change[:, 0].max() < 1e-6 < 0.01 < change.max()


def test_intervals_cover_chance_on_noise():
    random, codes = np.random.default_rng(0), np.arange(30) % 2
    found = []
    for seed in range(1000):
        data = dataset(random.normal(size=(30, 60)), codes)
        work = FoldWork(data, MODEL, assign_folds(codes, None, 10, 3, seed), 0, is_thorough=False)
        found.append(work.cross_validate().judged_summary([]))
    assert np.mean([row["verdict"] == "better than chance" for row in found]) <= 0.05
    for rate in ("accuracy", "auc"):
        covered = np.mean([r[f"{rate}_low"] <= 0.5 <= r[f"{rate}_high"] for r in found])
        assert 0.93 <= covered <= 0.98  # 1,000 cohorts measure it to half a point


@pytest.mark.parametrize(
    ("permutations", "p_value", "verdict"),
    [(199, 0.005, "better than chance"), (199, 0.2, "not shown"), (9, 0.1, "better than chance")],
)
def test_the_models_own_permutation_test_must_agree_if_it_can(permutations, p_value, verdict):
    row = {"balanced_accuracy_low": "0.6", "classes": "2", "samples": "40"}
    test = {"permutations": permutations, "p_value": p_value, "samples": 40}
    assert judge(row, [], test) == verdict
    assert judge(row, [], test | {"samples": 30}) == "better than chance"


@pytest.mark.parametrize(
    ("name", "scale", "copies"),
    [
        ("matrices/khan", "log2", [["khan_005", "khan_008"]]),
        ("matrices/bladderbatch", "log2", []),
        ("matrices/shipp", "linear", []),
        ("transfer/breast_er/nki", "log2", []),
        ("transfer/prostate_metastasis/yu", "log2", []),
        ("transfer/tb_active_vs_latent/india_rnaseq", "counts", []),
    ],
)
def test_the_real_cohorts_nearest_to_an_alarm_raise_none(name, scale, copies, shared_data):
    """Khan's two samples correlate at 0.997, and with no other above 0.85."""
    ends = (
        ("/expression.tsv.gz", "/samples.tsv")
        if "matrices" in name
        else (".tsv.gz", ".samples.tsv")
    )
    values, sheet = (f"{shared_data}/{name}{end}" for end in ends)
    data = load_dataset(
        DatasetSpec("a", expression=values, samples=sheet, label="label", scale=scale)
    )
    checks = confounding_rows(data, Quality.of(data), 0)
    row = held_out(data, repeats=1, model=ModelSpec.of("auto")).judged_summary(checks)
    assert (data.copies, row["verdict"]) == (copies, "better than chance")
