import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from generated_cohorts import cohort, save_model, table_of
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.evaluation.noise import NOISES, Spread, draw, proportionate_noise
from invarix.models.model_file import KINDS, decode_array, encode_array, read_model
from invarix.models.portable import file_guarantee
from invarix.models.predict import Matched
from invarix.models.predictors import LinearPredictor, predicted_codes
from invarix.models.registry import SVMS

STORED = Path(__file__).with_name("version_1")
MODELS = ["svm-l2-none", "svm-l1-affine", "svm-l1-monotone", "weighted-voting", "fisher", "knn-3"]
MODELS += ["auto", "ktsp"]
MODELS += ["forest-5", "autoencoder-16", "majority", {"model": "svm-l2-shift", "pairs": 3}]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_saved_model_gives_the_fitted_scores_however_samples_come(
    model, classes, tmp_path, predict
):
    data, path = cohort(classes=classes, scale="linear"), tmp_path / "model.json"
    fitted = save_model(path, data, model)
    table = table_of(data)
    found = predict(path, table)
    columns = "score" if classes == 2 else [f"score_{name}" for name in data.classes]
    np.testing.assert_allclose(found[columns], fitted, 1e-12, 1e-12)
    assert list(found["predicted"]) == [data.classes[code] for code in predicted_codes(fitted)]
    np.testing.assert_allclose(found.filter(like="probability_").sum(axis=1), 1)

    assert predict(path, table.T.rename_axis("sample")).equals(found)
    assert predict(path, table.iloc[::-1, ::-1]).equals(found.iloc[::-1])
    assert predict(path, table[["a5"]]).equals(found.loc[["a5"]])
    assert predict(path, table[["a5"]].T.rename_axis("sample")).equals(found.loc[["a5"]])


@pytest.mark.parametrize("kind", sorted(path.stem for path in STORED.glob("*.json")))
def test_stored_version_1_files_keep_their_results(kind, predict):
    assert type(read_model(STORED / f"{kind}.json").predictor) is KINDS[kind]
    found = predict(STORED / f"{kind}.json", STORED / "samples.tsv")
    expected = pd.read_csv(STORED / "expected.tsv", sep="\t", index_col=["kind", "sample"]).loc[
        kind
    ]
    pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ["order", "adapted"])
def test_stored_version_2_files_keep_their_results_and_their_description(kind, predict):
    folder = STORED.with_name("version_2")
    found = predict(folder / f"{kind}.json", folder / "samples.tsv")
    expected = pd.read_csv(folder / "expected.tsv", sep="\t", index_col=["kind", "sample"])
    pd.testing.assert_frame_equal(found[expected.columns], expected.loc[kind], rtol=1e-9)

    model = json.loads((folder / f"{kind}.json").read_text())
    arrays = {name: np.array(a["values"]) for name, a in model["predictor"]["arrays"].items()}
    values = pd.read_csv(folder / "samples.tsv", sep="\t", index_col=0)
    ranks = values.rename({"SEPT9": "SEPTIN9"}).loc[model["genes"]].rank().T
    levels = np.interp(ranks, 1 + np.arange(len(model["genes"])), arrays["ladder"])
    scores = (levels - arrays["centres"]) @ (arrays["weights"] - arrays["weights"].mean())
    scores += arrays["intercepts"] - arrays.get("offsets", 0)
    np.testing.assert_allclose(found["score"], scores)
    slope, (first, second) = (model["calibration"][key] for key in ("slope", "intercepts"))
    chance = 1 / (1 + np.exp(first - second - slope * scores))
    np.testing.assert_allclose(found["probability_class 1"], chance)


def test_a_linear_file_can_be_applied_by_its_description_alone(predict):
    model = json.loads((STORED / "linear.json").read_text())
    arrays = model["predictor"]["arrays"]
    values = pd.read_csv(STORED / "samples.tsv", sep="\t", index_col=0).loc[model["genes"]]
    scores = arrays["weights"]["values"] @ np.log2(values.clip(lower=0) + 1)
    scores += arrays["intercepts"]["values"][0]
    found = predict(STORED / "linear.json", STORED / "samples.tsv")
    np.testing.assert_allclose(found["score"], scores)
    chance = 1 / (1 + np.exp(-model["calibration"]["slope"] * scores))
    np.testing.assert_allclose(found["probability_class 1"], chance)


@pytest.mark.parametrize(
    "steps",
    [
        {"scale": "log2"},
        {"scale": "linear"},
        {"scale": "linear", "transform": "none"},
        {"scale": "counts", "normalise": "cpm"},
        {"scale": "counts", "normalise": "upper-quartile"},
        {"scale": "counts", "normalise": "upper-quartile", "transform": "none"},
    ],
    ids=str,
)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_stated_invariance_holds_from_file_to_class(steps, classes, tmp_path):
    # With little signal many samples lie near the boundary, where a false claim shows.
    train = cohort(classes=classes, signal=0.5, **steps)
    test = cohort(seed=1, samples=200, classes=classes, signal=0.1, **steps)
    draws = draw(np.random.default_rng(0), 200)
    spread = Spread.of(test.matrix, logged=train.scale == "log2")

    def calls(values):
        matrix = Dataset.of(values, test.features, test.samples)
        return predicted_codes(Matched(saved, matrix, "").scores)

    for model in SVMS:
        save_model(tmp_path / "model.json", train, model)
        saved = read_model(tmp_path / "model.json")
        if train.transform == train.normalise == "none" or model.endswith("monotone"):
            assert saved.invariance == model.split("-")[2]
        for kind, noise in NOISES.items():
            if saved.invariance in noise.withstood_by:
                noisy = proportionate_noise(test.matrix, kind, 4, draws, spread)
                assert (calls(noisy) == calls(test.matrix)).all(), (model, kind)


def test_a_fits_own_invariance_and_the_reading_decide_the_guarantee():
    data = cohort()
    fit = LinearPredictor(np.arange(2), np.ones((1, 2)), np.zeros(1))
    chosen = replace(fit, details={"invariance": "shift"})
    assert file_guarantee(data, {"model": "auto"}, chosen) == "shift"
    assert file_guarantee(cohort(scale="linear"), {"model": "auto"}, chosen) == "none"
    pair = {"model": "svm-l1-monotone"}
    assert file_guarantee(replace(data, reading={"averaged": ["g1"]}), pair, fit) == "affine"
    assert file_guarantee(replace(data, reading={"averaged": ["g9"]}), pair, fit) == "monotone"
    by_length = cohort(scale="linear", normalise="tpm", reading={"measure": "tpm"})
    assert file_guarantee(by_length, pair, fit) == "scale"


@pytest.mark.parametrize(
    "array",
    [
        np.random.default_rng(0).normal(size=(300, 300)),
        np.array([0.1, np.nan], np.float32),
        np.array([0.1, 1e-30], np.float32),
        np.empty((3, 0)),
        np.arange(-3, 3, dtype=np.int16),
    ],
)
def test_arrays_pass_through_json_unchanged(array):
    text = json.dumps(encode_array(array), allow_nan=False)
    np.testing.assert_array_equal(decode_array(json.loads(text)), array, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format_version=3), "format version 3"),
        (lambda m: m.pop("format"), "is not a model"),
        (lambda m: m.pop("classes"), "no entry 'classes'"),
        (lambda m: m["predictor"].update(kind="os.system"), "kind is 'os.system'"),
        (lambda m: m["classes"].append("third"), "for 3 classes"),
        (lambda m: m["genes"].pop(), "each signature gene once"),
        (lambda m: m.update(scale="raw"), "scale is 'raw'"),
        (lambda m: m["preprocessing"].update(transform="sqrt"), "sqrt"),
        (lambda m: m["predictor"]["arrays"]["weights"].update(type="object"), "type 'object'"),
        (lambda m: m["predictor"]["arrays"]["weights"]["values"].pop(), "is damaged"),
        (lambda m: m["predictor"]["arrays"]["intercepts"].update(values=[None]), "finite"),
        (lambda m: m["reading"].update(merge_probes={"rule": "max"}), "no entry 'probes'"),
        (lambda m: m["frozen"].update(sizes=encode_array(np.arange(2))), "is damaged"),
    ],
)
def test_a_damaged_file_is_refused_with_its_fault(change, message, tmp_path):
    model = json.loads((STORED / "linear.json").read_text())
    change(model)
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(InputError, match=rf"model\.json.*{message}"):
        read_model(tmp_path / "model.json")


@pytest.mark.parametrize("content", [b"", b'{"format": "inv', b"\x80\x04\x95", b"[" * 100_000])
def test_other_files_are_no_models(content, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match="is not a model"):
        read_model(tmp_path / "model.json")
