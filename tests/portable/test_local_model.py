from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from generated_cohorts import cohort, save_model, table_of
from invarix.cli import main
from invarix.models.local_model import adapt_model
from invarix.models.model_file import read_model
from invarix.models.predict import Matched
from invarix.models.predictors import predicted_codes


@pytest.fixture
def laboratory(tmp_path, monkeypatch):
    """Samples in which each gene is biased, and those of the signature towards one class."""
    monkeypatch.chdir(tmp_path)
    train, new = cohort(samples=60, genes=300), cohort("b", seed=1, samples=80, genes=300)
    towards = train.matrix[train.codes == 1].mean(0) - train.matrix[train.codes == 0].mean(0)
    bias = 0.55 * towards + np.r_[np.zeros(8), np.random.default_rng(5).normal(0, 1.5, 292)]
    new = replace(new, matrix=new.matrix + bias)
    table_of(new).iloc[:, :40].to_csv("first.csv")
    table_of(new).iloc[:, 40:].to_csv("later.csv")
    for name, model in (("auto", {"model": "auto", "max_genes": 12}), ("svm", "svm-l1-none")):
        save_model(f"{name}.json", train, model)
    return new


def adapt(*words, model="auto.json"):
    return main(["adapt", model, *words, *([] if "-o" in words else ["-o", "local.json"])])


def write_sheet(data, rows):
    pd.DataFrame(data.take_samples(rows).sample_table).to_csv("sheet.csv", index=False)


@pytest.mark.parametrize("model", ["auto.json", "svm.json"])
@pytest.mark.parametrize("labelled", [None, range(0, 10, 2), range(6)], ids=str)
def test_later_samples_get_their_class_and_a_probability(
    labelled, model, laboratory, predict, capsys
):
    truth = laboratory.labels[40:]
    before = predict(model, "later.csv")
    assert np.mean(before["predicted"] == truth) < 0.85
    assert before["probability"].isna().all()

    write_sheet(laboratory, labelled or range(1))
    options = (
        ["--samples", "sheet.csv", "--label", "label"] if labelled else ["--all-classes-present"]
    )
    assert adapt("first.csv", *options, model=model) == 0
    assert "95% interval" in capsys.readouterr().out
    after = predict("local.json", "later.csv")
    assert np.mean(after["predicted"] == truth) >= 0.9
    assert after["probability"].notna().mean() >= 0.9
    assert np.ptp(after["score"] - before["score"]) < 1e-9


def test_auto_moves_to_another_scale_and_passes_over_failed_samples(laboratory, predict, capsys):
    counts = np.round(2 ** table_of(laboratory))
    counts.iloc[:, :20].assign(failed=0).to_csv("first.csv")
    counts.iloc[::-1, 20:40].iloc[5:].to_csv("second.csv")
    assert adapt("first.csv", "second.csv", "--all-classes-present") == 0
    assert "Left out 'failed'" in capsys.readouterr().out
    found = predict("local.json", counts.iloc[:, 40:].assign(shallow=counts["b0"] // 100))
    assert found.index[found["predicted"] == "no call"].tolist() == ["shallow"]


def test_unlabelled_samples_need_the_statement_and_both_classes(laboratory, capsys):
    table_of(laboratory).iloc[:, 1::2].to_csv("one class.csv")
    table_of(laboratory).iloc[:, :5].to_csv("few.csv")
    for words, message in (
        (["first.csv"], "--all-classes-present"),
        (["one class.csv", "--all-classes-present"], "class were absent"),
        (["few.csv", "--all-classes-present"], "too few"),
    ):
        assert adapt(*words) == 1
        assert message in capsys.readouterr().err
    assert not Path("local.json").exists()


def test_a_label_that_the_model_lacks_is_named(laboratory, capsys):
    Path("sheet.csv").write_text("sample,label\nb0,Class 0\nb1,ill\nb2,\n")
    assert adapt("first.csv", "--samples", "sheet.csv", "--label", "label") == 1
    assert "no class 'ill'" in capsys.readouterr().err
    Path("sheet.csv").write_text("sample,label\nother,class 0\n")
    assert adapt("first.csv", "--samples", "sheet.csv", "--all-classes-present") == 1
    assert "no label to any of these samples" in capsys.readouterr().err


def test_only_an_adapted_model_is_ever_overwritten(laboratory):
    write_sheet(laboratory, range(6))
    words = ["first.csv", "--samples", "sheet.csv", "--label", "label"]
    assert adapt(*words) == adapt(*words) == 0
    for name in ("auto.json", "svm.json", "first.csv", "later.csv", "sheet.csv", "local.json"):
        before = Path(name).read_bytes()
        assert adapt(*words, "-o", name, model=name if name == "local.json" else "auto.json") == 1
        assert Path(name).read_bytes() == before


def test_a_file_of_format_1_is_to_be_trained_again(tmp_path, capsys):
    stored = Path(__file__).with_name("version_1")
    words = [str(stored / "samples.tsv"), "--all-classes-present", "-o", str(tmp_path / "a.json")]
    assert adapt(*words, model=str(stored / "rank.json")) == 1
    assert "Train it again" in capsys.readouterr().err


@pytest.mark.parametrize("rate", ["sensitivity", "specificity"])
@pytest.mark.parametrize("positive", [0, 1])
def test_an_operating_point_holds_in_a_shifted_and_noisier_laboratory(rate, positive, tmp_path):
    train = cohort(samples=200, signal=0.5, positive=f"class {positive}")
    save_model(tmp_path / "model.json", replace(train, operating_point={rate: 0.9}), "svm-l2-none")
    model, new = read_model(tmp_path / "model.json"), cohort(seed=1, samples=2000, signal=0.5)
    protected = positive if rate == "sensitivity" else 1 - positive
    towards = (train.codes != protected) @ train.matrix - (train.codes == protected) @ train.matrix
    noise = np.random.default_rng(2).normal(0, 0.8, new.matrix.shape)
    new = replace(new, matrix=new.matrix + noise + 0.5 * towards / 100)
    local, account = adapt_model(model, new.take_samples(range(200)), new.labels[:200])
    later = new.take_samples(range(200 + protected, 2000, 2))
    before, after = (
        np.mean(predicted_codes(Matched(own, later, "").scores) == protected)
        for own in (model, local)
    )
    assert before < 0.8 and 0.88 < after < 0.97
    assert f"a {rate} of 0.9 for 'class {positive}'" in " ".join(account)


def test_an_adapted_operating_point_forgets_the_threshold_of_training(laboratory):
    train = cohort(samples=60, genes=300, positive="class 1", operating_point={"sensitivity": 0.95})
    save_model("point.json", train, "svm-l2-none")
    model, margin = read_model("point.json"), np.array([-5.0])
    wary = replace(model.shifted(margin), score_profile=model.score_profile.shifted(margin))
    assert predicted_codes(Matched(wary, laboratory, "").scores).all()
    usual, after = (
        Matched(adapt_model(own, laboratory, all_classes=True)[0], laboratory, "").scores
        for own in (model, wary)
    )
    np.testing.assert_allclose(after, usual, atol=1e-6)
    assert np.mean(predicted_codes(after) == laboratory.codes) > 0.9


def test_adapting_twice_to_the_same_samples_changes_nothing_more(laboratory, predict):
    assert adapt("first.csv", "--all-classes-present") == 0
    assert adapt("first.csv", "--all-classes-present", "-o", "twice.json", model="local.json") == 0
    once, twice = (predict(name, "later.csv") for name in ("local.json", "twice.json"))
    np.testing.assert_allclose(twice["score"], once["score"], atol=0.05)
    np.testing.assert_allclose(twice["probability"], once["probability"], atol=0.1)


def test_a_threshold_off_zero_costs_the_guarantee_against_scale(laboratory):
    save_model("affine.json", cohort(samples=60, genes=300), "svm-l1-affine")
    for name, before, after in (("affine", "affine", "shift"), ("auto", "monotone", "monotone")):
        model = read_model(f"{name}.json")
        local, _ = adapt_model(model, laboratory, laboratory.labels)
        assert (model.invariance, local.invariance) == (before, after)
