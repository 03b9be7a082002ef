from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from invarix.errors import InputError
from invarix.preprocess.genes import merge_probes
from invarix.preprocess.labels import label_fields
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec


def select(spec, **fields):
    ids = [f"s{i}" for i in range(len(next(iter(fields.values()))))]
    return label_fields({"sample": ids, **fields}, DatasetSpec("mine", samples="sheet.csv", **spec))


@pytest.fixture
def load(tmp_path):
    def load(fields, copies=(), **settings):
        sheet = pd.DataFrame(fields).rename(index="s{}".format).rename_axis("sample")
        values = np.random.default_rng(0).normal(8, 1, (len(sheet), 20))
        for target, source in copies:
            values[target] = values[source]
        pd.DataFrame(values, sheet.index).add_prefix("g").T.to_csv(tmp_path / "x.csv")
        sheet.to_csv(tmp_path / "sheet.csv")
        files = {"expression": str(tmp_path / "x.csv"), "samples": str(tmp_path / "sheet.csv")}
        return load_dataset(DatasetSpec("mine", scale="log2", **files, **settings))

    return load


def test_case_and_spaces_make_no_new_class():
    chosen = select(
        {}, Label=["Stage I", "stage  i ", "Stage I", "Stage II", "Stage II", "StageII"]
    )
    assert chosen.labels == ["Stage I"] * 3 + ["Stage II"] * 3


def test_whole_numbers_and_accents_match_however_they_were_saved():
    assert select({"classes": {"a": 0, "b": 1}}, label=["0.0", "0", "1.0", "1"]).labels == [*"aabb"]
    assert len(set(select({}, label=["l\u00e9sion", "le\u0301sion", "sain", "sain"]).labels)) == 2


def test_unlabelled_samples_are_left_out_by_name():
    chosen = select({}, label=["a", "", "a", "NA", "none", "none"])
    assert chosen.samples == ["s0", "s2", "s4", "s5"]
    assert "'s1', 's3'" in chosen.notes[0]


def test_classes_select_merge_and_rename():
    stages = ["Ta", "t1", "T2", "Ta", "Tx", ""]
    merged = select(
        {"label": "stage", "classes": {"low": "Ta", "high": ["T1", "T2"]}}, stage=stages
    )
    assert merged.samples == ["s0", "s1", "s2", "s3"]
    assert merged.labels == ["low", "high", "high", "low"]
    rest = select({"classes": ["Ta"], "other_class": "rest"}, label=stages)
    assert rest.labels == ["Ta", "rest", "rest", "Ta", "rest"]


def test_where_and_exclude_come_before_the_classes():
    spec = {"where": {"site": [1, 2]}, "exclude": "s0"}
    chosen = select(spec, label=list("aabbabc"), site=list("1121223"))
    assert chosen.samples == [
        "s1",
        "s2",
        "s3",
        "s4",
        "s5",
    ]


def test_longer_and_whole_words_win():
    titles = ["non-CF_1", "Non CF2", "CF 1", "cf2", "CFTR", "CF or non-CF", "CF in vitro"]
    spec = {"class_words": {"CF": "CF", "well": "non-CF"}, "ignore_words": "in vitro"}
    assert select(spec, title=titles).labels == ["well", "well", "CF", "CF"]


def test_sizes_choose_among_fields_and_disagreement_stops():
    spec = {"class_words": {"n": "normal", "t": "tumor"}}
    fields = {"one": ["normal"] * 2 + ["tumor"] * 3, "two": ["normal"] * 3 + ["tumor"] * 2}
    assert select(spec | {"sizes": {"n": 3, "t": 2}}, **fields).labels == list("nnntt")
    with pytest.raises(InputError, match="differently in field 'one'; field 'two'"):
        select(spec, **fields)
    with pytest.raises(InputError, match=r"Found field 'one': 't' \(3\), 'n' \(2\)"):
        select(spec | {"sizes": {"n": 1, "t": 4}}, **fields)


def test_words_may_lie_in_different_fields():
    spec = {"class_words": {"well": "ctrl", "ill": "severe"}}
    chosen = select(spec, title=["ctrl_1", "ctrl_2", "a", "b"], grade=["", "", "severe", "severe"])
    assert chosen.labels == ["well", "well", "ill", "ill"]


@pytest.mark.parametrize(
    ("spec", "labels", "message"),
    [
        ({}, "aAaa", r"only one class, found 'a' \(4\)"),
        ({}, "aabb--", "'-' may be a class or a missing label"),
        ({}, "aabbc", "only one sample is labelled 'c'"),
        ({"label": "lable"}, "aabb", "Did you mean 'label'"),
        ({"sizes": {"a": 2, "b": 3}}, "aabb", r"'b' \(3\) but found 'a' \(2\), 'b' \(2\)"),
        ({"classes": ["a", "x"]}, "aabb", "no sample has the value 'x'"),
        ({"classes": {"p": "a", "q": ["A", "b"]}}, "aabb", "in two classes"),
        ({"where": {"label": True}}, "aabb", "in quotes"),
        ({"exclude": ["s9"]}, "aabb", "no sample 's9'"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(spec, labels, message):
    with pytest.raises(InputError, match=f"sheet.csv.*{message}"):
        select(spec, label=list(labels))


def test_groups_batches_and_identical_samples(load):
    fields = {
        "label": list("ababab"),
        "who": ["P1", "p1", "P2", "P2", "", ""],
        "day": list("11222 "),
    }
    dataset = load(fields, copies=[(2, 1)], group="who", batch="day")
    assert dataset.sample_table["group"] == ["P1"] * 4 + ["s4", "s5"]
    assert dataset.sample_table["batch"] == [*"11222", "unknown"]
    assert sorted(dataset.inputs) == ["sheet.csv", "x.csv"]


def test_a_patient_column_groups_unless_turned_off(load):
    fields = {"label": list("ababab"), "Patient ID": list("112233")}
    assert load(fields).sample_table["group"] == list("112233")
    assert "group" not in load(fields, group=None).sample_table
    assert "group" not in load({"label": list("abab"), "patient": ["yes", "no"] * 2}).sample_table


def test_the_sheets_fields_stay_and_never_pass_for_ours(load):
    fields = {"state": list("abab"), "label": list("wxyz"), "group": list("ccdd")}
    fields |= {"batch": list("1122"), "subset": list("pqpq"), "age": list("5678")}
    dataset = load(fields, label="state")
    assert dataset.labels == list("abab")
    assert not {"group", "batch", "subset"} & dataset.sample_table.keys()
    assert dataset.fields == {"sample": ["s0", "s1", "s2", "s3"], **fields}
    swapped = load(fields, label="state", group="batch", batch="group")
    assert (swapped.groups, swapped.sample_table["batch"]) == (list("1122"), list("ccdd"))


def test_describing_the_samples_does_not_measure_them_again():
    words = {"group": "who", "batch": "day", "note": "n", "citation": "c", "validate_on": "other"}
    for source in ({"cel": "arrays"}, {"expression": "x.csv"}):
        spec = DatasetSpec("mine", samples="sheet.csv", **source)
        assert replace(spec, **words).measuring() == spec.measuring()
        assert replace(spec, exclude="s1").measuring() != spec.measuring()
    assert DatasetSpec("mine", expression="x.csv", batch="day").measuring()["batch"] == "day"


def test_merging_without_symbols_is_refused(load):
    with pytest.raises(InputError, match="needs gene symbols"):
        load({"label": list("abab")}, merge_probes=True)


@pytest.mark.parametrize(("rule", "quantile"), [("max", 1), ("median", 0.5)])
def test_merged_probes_commute_with_increasing_functions(rule, quantile):
    random = np.random.default_rng(0)
    values = np.where(random.random((30, 10)) < 0.2, np.nan, random.normal(size=(30, 10)))
    features, genes = list("abcdefghij"), list("ABBCCCDDDD")
    probes = {"A": "a", "B": "bc", "C": "def", "D": "ghij", "absent": "az"}
    merged, names = merge_probes(values, features, rule, probes)
    expected = pd.DataFrame(values.T).groupby(genes).quantile(quantile, interpolation="higher")
    assert names == list("ABCD")
    np.testing.assert_array_equal(merged, expected.T)
    np.testing.assert_array_equal(
        merge_probes(np.exp(values), features, rule, probes)[0], np.exp(merged)
    )
