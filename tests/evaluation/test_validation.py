from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from affy_files import intensities, text_cdf, text_cel
from generated_cohorts import cohort
from invarix import InvariantSVC, rma
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.metrics import Target
from invarix.evaluation.transfer import align, validate
from invarix.jobs import validate as stages
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

MODEL = {"model": "svm-l2-shift"}


def scores(train, test, model=MODEL):
    return validate(*align(train, test)[:2], model, 0).scores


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
    assert (validate(*align(train, shouted)[:2], MODEL, 0).codes == test.codes).all()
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
        outputs = folder / "train.bin", folder / "test.bin"
        stages.align(train / "dataset.bin", folder / "dataset.bin", [folder], [], *outputs)
        return Dataset.load(outputs[1]).matrix

    train = prepared("a", range(6))
    if trained_on == "table":
        replace(Dataset.load(train / "dataset.bin"), frozen={}).save(train / "dataset.bin")
    assert (
        aligned(prepared("b", [6, 7, 8, 9]))[0] == aligned(prepared("c", [6, 10, 11, 12]))[0]
    ).all()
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

    train, test, _ = align(load("singh"), load("welsh"))
    standard, invariant = (
        validate(train, test, {"model": model}, 0).rates_with_intervals(None, Target.of(train))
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
