import json
from collections import Counter

import jsonschema
import numpy as np
import pytest
import yaml

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.preprocess.labels import label_fields
from invarix.sources.catalogue import catalogue, resolve
from invarix.sources.kinds import local_inputs
from invarix.sources.load import design
from invarix.spec import DatasetSpec, as_list
from public_files import load

RUNNABLE = [name for name in catalogue() if name != "d22"]


def test_every_entry_is_complete_and_fits_the_schema(repository):
    schema = yaml.safe_load((repository / "workflow/schemas/dataset.schema.yaml").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert {f"d{number}" for number in range(1, 28)} <= catalogue().keys()
    for name in RUNNABLE:
        for spec in (resolve(name), resolve({"name": name, "protocol": "published"})):
            validator.validate(spec.settings())
            assert spec.citation and spec.status
            assert spec.sizes or spec.cohort_sizes
            assert DatasetSpec(**json.loads(json.dumps(spec.settings()))) == spec
    assert validator.is_valid("golub")
    assert not validator.is_valid({"name": "mine", "lable": "x"})


@pytest.mark.parametrize("name", [n for n in RUNNABLE if "class_words" in catalogue()[n]])
def test_each_class_word_gives_its_own_class(name):
    spec = resolve(name)
    texts, expected = [], []
    for label, size in spec.sizes.items():
        words = as_list(spec.class_words.get(label, "anything else"))
        texts += [f"Sample {words[i % len(words)]}, {i}" for i in range(size)]
        expected += [label] * size
    fields = {"sample": [f"GSM{i}" for i in range(len(texts))], spec.label or "title": texts}
    assert label_fields(fields, spec).labels == expected


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("d11", ["Lung Tumor_GT00006", "Normal Lung_GT00006", "Lung Tumor_GT00042"]),
        ("d4", ["Tongue 12 Tumor", "Tongue 12 Normal", "Tongue 7 Tumor"]),
        ("d10", ["Cancer 12", "Normal mucosa 12", "Cancer 2"]),
        ("d21", ["tumor A01T", "normal A01N", "tumor A02T"]),
    ],
)
def test_paired_studies_are_grouped_by_patient(name, titles):
    samples = {"sample": list("abc"), "label": list("tnt"), "title": titles}
    measured = Dataset.of(np.eye(3), list("xyz"), samples)
    subjects = design(measured, resolve(name)).sample_table["group"]
    assert subjects[0] == subjects[1] != subjects[2]
    published = resolve({"name": name, "protocol": "published"})
    assert "group" not in design(measured, published).sample_table


@pytest.mark.parametrize("name", ["d9", "d17"])
def test_subjects_that_repeat_ungrouped_are_a_fact_of_the_dataset(name):
    samples = {"sample": list("abcdef"), "label": list("xxxyyy"), "cage": list("112334")}
    measured = Dataset.of(np.eye(6), list("uvwxyz"), samples)
    assert design(measured, resolve(name)).ungrouped_subjects
    assert not design(measured, resolve({"name": name, "group": "cage"})).ungrouped_subjects
    assert not design(measured, resolve("d1")).ungrouped_subjects


def test_the_unidentified_dataset_offers_its_stand_in():
    with pytest.raises(InputError, match="melanoma_gse8401"):
        resolve("d22")


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'golub'"):
        resolve("Golup")


def test_own_keys_win_and_void_the_sizes_that_they_change():
    assert resolve({"name": "golub", "transform": "none"}).sizes == {"ALL": 47, "AML": 25}
    assert not resolve({"name": "part", "from": "golub", "subset": "test"}).sizes
    assert not resolve({"name": "d11", "classes": ["a", "b"]}).class_words


def test_a_users_files_take_nothing_from_a_catalogue_entry_of_that_name():
    entry = {"name": "golub", "expression": "x.csv", "samples": "s.csv", "scale": "log2"}
    assert resolve(entry).settings() == entry
    assert [str(path) for path in local_inputs(resolve(entry))] == ["x.csv", "s.csv"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"geo": "GSE1", "tcga": ["KICH"]}, "two sources"),
        ({"expression": "x.csv", "samples": "s.csv"}, "Add `scale:`"),
        ({"cel": "arrays"}, "Add `samples:`"),
    ],
)
def test_incomplete_entries_are_refused(entry, message):
    with pytest.raises(InputError, match=message):
        resolve({"name": "mine", **entry})


def test_the_bundle_needs_no_download(tmp_path, mirror, golub_train):
    dataset = load("golub_train", tmp_path, mirror)
    np.testing.assert_array_equal(dataset.matrix, golub_train[0])
    assert dataset.labels == list(golub_train[1])
    assert load("bcr_abl", tmp_path, mirror).matrix.shape == (79, 12625)


def test_raw_golub_has_the_published_sets_and_signal_to_noise(tmp_path, shared_data):
    golub = load("golub", tmp_path, shared_data / "mirror")
    assert golub.matrix.shape == (72, 7129)
    assert Counter(zip(golub.sample_table["subset"], golub.labels, strict=True)) == {
        ("train", "ALL"): 27, ("train", "AML"): 11, ("test", "ALL"): 20, ("test", "AML"): 14,
    }  # fmt: skip
    train = load({"from": "golub", "subset": "train"}, tmp_path, shared_data / "mirror")
    gene = train.matrix[:, train.features.index("M55150_at")]
    first, second = gene[train.codes == 0], gene[train.codes == 1]
    snr = (first.mean() - second.mean()) / (first.std(ddof=1) + second.std(ddof=1))
    assert snr == pytest.approx(-1.4676, abs=1e-4)


@pytest.mark.parametrize("name", ["shipp", "singh", "welsh"])
def test_r_files_give_the_reference_matrices(tmp_path, shared_data, shared_cohort, name):
    dataset = load(name, tmp_path, shared_data / "mirror")
    X, labels = shared_cohort(name)
    np.testing.assert_allclose(dataset.matrix, X, atol=1e-3)
    assert dataset.labels == list(labels)


def test_yeast_has_genes_as_samples(tmp_path, shared_data):
    yeast = load("yeast", tmp_path, shared_data / "mirror")
    assert yeast.matrix.shape == (384, 17)
    assert yeast.matrix[0, :2] == pytest.approx([-0.75808, -0.90319])
    assert yeast.labels[0] == "early G1"
