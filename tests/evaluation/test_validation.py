from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affy_files import intensities, text_cdf, text_cel
from generated_cohorts import cohort, save_model, table_of
from invarix import InvariantSVC, rma
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.metrics import Target
from invarix.evaluation.splits import assign_folds
from invarix.evaluation.transfer import Trial, align, refitted
from invarix.jobs import validate as stages
from invarix.jobs.workspace import Workspace
from invarix.models.model_file import read_model
from invarix.models.predict import predict_files
from invarix.models.registry import ModelSpec
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec
from invarix.store import write_store
from invarix.tsv import read_tsv

MODEL = {"model": "svm-l2-shift"}
ALIGNED = ("train.npz", "test.npz", "whole.npz", "matching.tsv")


def trial(train, test, model=MODEL):
    train, test, _ = align(train, test)
    folds = assign_folds(train.codes, None, 3, 1, 0)
    return Trial.of(refitted(train, test, ModelSpec.of(model), folds, 0), test)


def scores(train, test, model=MODEL):
    return trial(train, test, model).prediction.scores


def validated(folder, train, test, model, data):
    """The stages' row and samples, once `invarix predict` has confirmed their scores on `data`."""
    train.save(folder / "a.npz"), test.save(folder / "b.npz")
    save_model(folder / "own.json", train, model)
    write_store(folder / "folds.npz", {}, {"folds": assign_folds(train.codes, None, 3, 1, 0)})
    aligned = [folder / name for name in ALIGNED]
    stages.align(folder / "a.npz", folder / "b.npz", [data], [], *aligned)
    stages.validate(
        *aligned,
        *(folder / "folds.npz", [folder / "own.json"], ModelSpec.of(model), 0, folder),
        *(folder / "calls.tsv", folder / "row.tsv", folder / "refit.json", folder / "local.json"),
    )
    (row,), calls = read_tsv(folder / "row.tsv"), pd.read_csv(folder / "calls.tsv", sep="\t")
    written = {path.name for path in folder.glob("*.json")}
    assert written == {"own.json", row["model_file"], row["adapted_model_file"]} - {""}
    for prefix in ("", "adapted_")[: 1 + bool(row["adapted_on"])]:
        predict_files(folder / row[f"{prefix}model_file"], [data], folder / "again.tsv")
        again = pd.read_csv(folder / "again.tsv", sep="\t", index_col="sample").score
        tested = calls.set_index("sample")[f"{prefix}score"].dropna()
        np.testing.assert_allclose(again[tested.index], tested, 1e-9, 1e-9)
    return row, calls


def with_fields(data, **fields):
    return replace(data, sample_table=data.sample_table | fields)


@pytest.fixture
def pair():
    return cohort("a", 0, genes=200), cohort("b", 1, genes=200)


def test_only_shared_features_are_trained_on(pair):
    train, test = pair
    fewer = test.take_features(range(len(test.features) - 1, 2, -1))
    fewer.matrix[:, -1] = np.nan  # never measured there
    svm = InvariantSVC(invariance="shift").fit(train.matrix[:, 4:], train.codes)
    np.testing.assert_allclose(scores(train, fewer), svm.decision_function(test.matrix[:, 4:]))


@pytest.mark.parametrize("model", ["svm-l1-affine", "weighted-voting", "knn-3"])
def test_nothing_is_fitted_on_the_test_cohort(model):
    train, test = (cohort(n, s, scale="counts", normalise="cpm") for s, n in enumerate("ab"))
    test.matrix[2, :4] = np.nan
    model = {"model": model}
    everyone = scores(train, test, model)
    assert (scores(train, test.take_samples([2, 4, 6]), model) == everyone[[2, 4, 6]]).all()
    flipped = with_fields(test, label=test.labels[::-1])
    assert (scores(train, flipped, model) == everyone).all()


def test_platforms_are_matched_by_gene_even_if_both_number_their_probes(pair):
    train, test = pair
    symbols = [f"Gene{number}" for number in range(200)]
    probes = replace(
        test,
        matrix=np.hstack([test.matrix[:, ::-1] - 1, test.matrix]),
        feature_table={
            "feature": [f"g{number}" for number in range(400)],
            "symbol": symbols[::-1] + symbols,
        },
    )
    for first in (
        replace(train, feature_table=train.feature_table | {"symbol": symbols}),
        replace(train, feature_table={"feature": symbols}),
    ):
        assert align(first, probes)[2] == "gene"
        np.testing.assert_allclose(scores(first, probes), scores(train, test))


def test_cohorts_that_share_only_a_few_controls_are_refused(pair):
    train, test = pair
    other = replace(
        test, feature_table={"feature": test.features[:3] + [f"x{number}" for number in range(197)]}
    )
    with pytest.raises(InputError, match="share only 3 features"):
        align(train, other)


def test_class_names_must_correspond_but_for_case_and_spaces(pair):
    train, test = pair
    shouted = with_fields(test, label=["class0", " CLASS 1"] * 12)  # which sort the other way
    assert align(train, shouted)[1].labels == test.labels
    with pytest.raises(InputError, match="no class 'tumor'"):
        align(train, with_fields(test, label=["class 0", "tumor"] * 12))


def test_cohorts_on_different_scales_meet_on_log2(pair):
    train, test = pair

    def linear(data, transform="log2"):
        return replace(data, matrix=2**data.matrix - 1, scale="linear", transform=transform)

    train.matrix.clip(0, out=train.matrix), test.matrix.clip(0, out=test.matrix)
    for first, second in ((linear(train), test), (train, linear(test, "none"))):
        np.testing.assert_allclose(scores(first, second), scores(train, test), atol=1e-9)
    with pytest.raises(InputError, match="Remove `transform: none`"):
        align(linear(train, "none"), test)


@pytest.mark.parametrize(
    "copy", [np.copy, np.exp, lambda x: 3 * x + 1, lambda x: x.round(2), lambda x: x.clip(7)]
)
def test_a_training_sample_under_another_name_is_refused(copy, pair):
    train, test = pair
    test.matrix[7] = copy(train.matrix[3])
    with pytest.raises(InputError, match="same values in the samples 'a3 = b7'"):
        align(train, test)


@pytest.mark.parametrize(
    ("pattern", "refused"),
    [("{}", False), ("S{:03}", False), ("ctrl_{}", False), ("GSM{}", True), ("B1047{}", True)],
)
def test_shared_sample_ids_count_unless_they_are_mere_numbering(pattern, refused, pair):
    ids = [pattern.format(number) for number in range(1, 25)]
    train, test = (with_fields(data, sample=ids, group=ids) for data in pair)
    if refused:
        with pytest.raises(InputError, match="overlap in the sample ids"):
            align(train, test)
    else:
        assert "different subjects" in align(train, test)[1].notes[0]


def test_a_shared_subject_is_refused(pair):
    train = with_fields(pair[0], group=[f"P{number // 2}" for number in range(24)])
    test = with_fields(pair[1], group=[f"p{number}" for number in range(11, 35)])
    with pytest.raises(InputError, match="overlap in the subjects 'P11'"):
        align(train, test)


@pytest.mark.parametrize("trained_on", ["arrays", "table"])
def test_test_arrays_are_summarised_alone(tmp_path, monkeypatch, trained_on):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    layout = tmp_path / "toy.cdf"
    layout.write_bytes(text_cdf({f"p{n}": range(11 * n, 11 * n + 11) for n in range(100)}))

    def prepared(name, seeds):
        folder = tmp_path / name
        folder.mkdir()
        sheet = cohort(name, samples=len(seeds)).sample_table
        for sample, seed in zip(sheet["sample"], seeds, strict=True):
            (folder / f"{sample}.CEL").write_bytes(text_cel(intensities(seed)))
        pd.DataFrame(sheet).to_csv(folder / "sheet.csv", index=False)
        files = {"cel": str(folder), "samples": str(folder / "sheet.csv"), "layout": str(layout)}
        load_dataset(DatasetSpec(name, label="label", **files)).save(folder / "dataset.bin")
        return folder

    def aligned(folder):
        outputs = [folder / name for name in ALIGNED]
        stages.align(train / "dataset.bin", folder / "dataset.bin", [folder], [], *outputs)
        return Dataset.load(outputs[1]).matrix

    train = prepared("a", range(6))
    if trained_on == "table":
        replace(Dataset.load(train / "dataset.bin"), frozen={}).save(train / "dataset.bin")
    assert (
        aligned(prepared("b", [6, 7, 8, 9]))[0] == aligned(prepared("c", [6, 10, 11, 12]))[0]
    ).all()
    cohorts = (Dataset.load(tmp_path / name / "dataset.bin") for name in "ab")
    (tmp_path / "b/sheet.csv").unlink()
    row, _ = validated(tmp_path, *cohorts, "svm-l2-affine", tmp_path / "b")
    assert row["model_file"] == {"arrays": "own.json", "table": "refit.json"}[trained_on]
    if trained_on == "table":
        alone = rma([tmp_path / "b/b1.CEL"], layout).loc[
            Dataset.load(train / "dataset.bin").features
        ]
        np.testing.assert_allclose(aligned(tmp_path / "b")[1], alone["b1.CEL"], 0, 1e-9)
        return
    with pytest.raises(InputError, match=r"overlap in the arrays 'd1\.CEL'"):
        aligned(prepared("d", [6, 0, 7, 8]))


def test_an_invariant_svm_goes_from_singh_to_welsh_and_a_standard_one_does_not(shared_data):
    def load(name):
        folder = shared_data / "matrices" / name
        files = {"expression": f"{folder}/expression.tsv.gz", "samples": f"{folder}/samples.tsv"}
        return load_dataset(DatasetSpec(name, label="label", scale="linear", **files))

    train, test = load("singh"), load("welsh")
    standard, invariant = (
        trial(train, test, {"model": model}).rates(Target.of(train))
        for model in ("svm-l2-none", "svm-l1-affine")
    )
    assert standard["balanced_accuracy"] == 0.5
    assert 0.96 <= invariant["balanced_accuracy"] <= 0.98
    assert standard["balanced_accuracy_high"] < invariant["balanced_accuracy_low"]


def test_ids_in_another_letter_case_are_shared(pair):
    train, test = pair
    mixed = replace(
        test, feature_table={"feature": [*map(str.upper, test.features[:9]), *test.features[9:]]}
    )
    np.testing.assert_array_equal(scores(train, mixed), scores(train, test))


def as_probes(data, name="p{}".format):
    """Two probes a gene, whose symbols stand in another table than the values."""
    ids = list(map(name, range(2 * len(data.features))))
    table = {"feature": ids, "symbol": data.features * 2}
    return replace(data, matrix=np.c_[data.matrix - 1, data.matrix], feature_table=table)


def as_counts(data):
    counts = np.round(2**data.matrix)
    return replace(data, matrix=counts, scale="counts", normalise="cpm", transform="log2")


@pytest.mark.parametrize(
    ("model", "change", "tested"),
    [
        ("svm-l2-shift", lambda data: data, "own"),
        ("svm-l2-shift", lambda data: data.take_features(range(1, 200)), "refit"),
        ("auto", lambda data: data.take_features(range(1, 200)), "own"),
        ("auto", lambda data: data.take_features(range(7, 200, 2)), "refit"),
        ("auto", as_counts, "own"),
        ("svm-l1-affine", as_counts, "refit"),
        ("auto", as_probes, "refit"),
        ("svm-l2-monotone", lambda data: as_probes(data, str), "refit"),
    ],
)
def test_each_figure_belongs_to_a_file_that_predict_takes(tmp_path, pair, model, change, tested):
    train, test = pair[0], change(pair[1])
    table_of(test).to_csv(tmp_path / "b.csv")
    row, calls = validated(tmp_path, train, test, model, tmp_path / "b.csv")
    assert row["model_file"] == f"{tested}.json"
    assert float(row["accuracy"]) == pytest.approx((calls.predicted == calls.label).mean())


def test_an_earlier_refit_is_removed_and_a_file_of_the_user_is_not(tmp_path, pair):
    table_of(pair[1]).to_csv(tmp_path / "b.csv")
    (refit := tmp_path / "refit.json").write_text("{}")
    with pytest.raises(InputError, match="not written by invarix"):
        validated(tmp_path, *pair, "svm-l2-shift", tmp_path / "b.csv")
    Workspace(tmp_path).seal(refit.rename(tmp_path / "finished"), refit)
    (tmp_path / "finished").rename(refit)
    validated(tmp_path, *pair, "svm-l2-shift", tmp_path / "b.csv")
    assert not refit.exists()


def test_a_refusal_to_adapt_leaves_no_file(tmp_path, pair):
    test = with_fields(pair[1].take_samples(range(0, 24, 2)), group=["P"] * 12)
    table_of(test).to_csv(tmp_path / "b.csv")
    row, _ = validated(tmp_path, pair[0], test, "svm-l2-shift", tmp_path / "b.csv")
    assert "Not adapted" in row["note"] and not row["adapted_model_file"]


def test_adapting_mends_a_laboratory_s_bias_without_its_labels(tmp_path):
    train, test = cohort("a", 0, 60, 200), cohort("b", 1, 60, 200)
    gap = train.matrix[1::2].mean(axis=0) - train.matrix[::2].mean(axis=0)
    test.matrix[:] += 0.6 * gap
    table_of(test).to_csv(tmp_path / "b.csv")
    row, _ = validated(tmp_path, train, test, "svm-l2-shift", tmp_path / "b.csv")
    assert (row["adapted_on"], row["adapted_samples"]) == ("60 unlabelled samples", "60")
    assert float(row["balanced_accuracy"]) < 0.7 and float(row["adapted_balanced_accuracy"]) > 0.95


def test_no_subject_whose_label_adapted_the_model_is_tested(tmp_path, pair):
    train, test = pair[0], pair[1].take_samples(range(0, 24, 2))
    test = with_fields(test, group=[f"P{number // 2}" for number in range(12)])
    table_of(test).to_csv(tmp_path / "b.csv")
    row, calls = validated(tmp_path, train, test, "svm-l2-shift", tmp_path / "b.csv")
    assert row["adapted_on"] == "3 labelled samples"
    assert read_model(tmp_path / "local.json").provenance["adapted"][0]["labelled"] == 3
    spared = calls.adapted_score.isna().groupby(test.groups).sum()
    assert set(spared) == {0, 2} and 4 <= spared.sum() == 12 - int(row["adapted_samples"])
