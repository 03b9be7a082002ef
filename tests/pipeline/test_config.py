import re
import shutil
from pathlib import Path

import pytest
import yaml

from invarix.errors import InputError
from invarix.jobs.config import check_readable, complete_config
from invarix.jobs.plan import FOLDER, Analysis, Surroundings, folder_name, needs
from invarix.jobs.terminal import completed
from invarix.models.registry import SVMS
from invarix.sources.kinds import Shape


def analysis(text):
    config = complete_config(yaml.safe_load(text))
    return Analysis(Path("work"), config["datasets"], config["models"], config, Surroundings())


def test_datasets_alone_are_a_config():
    result = analysis("datasets: [golub]")
    assert list(result.datasets) == ["golub"]
    assert set(SVMS) <= set(result.models)
    assert (result.folds, result.repeats) == (10, 10)


def test_the_config_folder_may_be_cut_down_and_added_to(repository, tmp_path, monkeypatch):
    expected = complete_config({"datasets": ["golub"]})
    folder = shutil.copytree(repository / "config", tmp_path / "config")
    for name in ("config.yaml", "my_study.yaml"):
        (folder / name).write_text("datasets: [golub]")
    monkeypatch.setattr("invarix.jobs.config._CONFIGS", folder)
    assert complete_config({}) == expected


def test_numbers_that_arrive_as_text():
    result = analysis("{models: [{model: svm-l2-none, C: 1e-3}], cross_validation: {folds: '5'}}")
    assert result.models["svm-l2-none-C-0.001"].options["C"] == 0.001
    assert (result.folds, result.repeats) == (5, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset: [golub]", "no key 'dataset'. Did you mean 'datasets'?"),
        ("cross_validation: {repeat: 2}", "at cross_validation: there is no key 'repeat'. Did"),
        ("cross_validation: {folds: 1}", "at cross_validation > folds: 1 is less than"),
        ("cross_validation: {folds: ten}", "expected a whole number, but found 'ten'"),
        ("models: svm-l2-none", "at models: expected a list"),
        ("models: []", "List at least one model"),
        ("models: [svm-l2-shfit]", "Did you mean 'svm-l2-shift'?"),
        ("models: [{modle: auto}]", "at models > entry 1: there is no key 'modle'. Did you mean"),
        ("models: [{model: svm-l2-none, c: 2}]", "Did you mean 'C'?"),
        ("models: [{model: svm-l2-none, C: .nan}]", "not a finite number"),
        ("models: [{model: svm-l2-none, class_weight: balance}]", "Did you mean 'balanced'?"),
        ("models: [{model: knn-3, C: 2}]", "knn-3 has no option 'C'"),
        ("models: [auto, auto]", "same place"),
        ("datasets: [golubb]", "Did you mean 'golub'?"),
        ("datasets: [{name: golub, lable: x}]", "Did you mean 'label'?"),
        ("datasets: [{name: golub, scale: log}]", "Did you mean 'log2'?"),
        ("datasets: [{name: 2019, from: golub}]", "put it in quotes"),
        ("datasets: [{name: golub, classes: {yes: a, no: b}}]", "in quotes"),
        ("datasets: [{name: singh, validate_on: [welch]}, welsh]", "Did you mean 'welsh'?"),
        ("datasets: [{name: singh, validate_on: [singh]}]", "none of the other datasets"),
        ("datasets: [{name: A b, from: golub}, {name: a/b, from: golub}]", "same place"),
        ("datasets: [{name: summary.tsv, from: golub}]", "cannot be called"),
    ],
)
def test_faults_are_named_with_their_mend(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        analysis(text)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\n# café".encode("cp1252"), "line 2: the file's encoding is not UTF-8"),
        ("a: 1\nseed:\u00a01".encode(), "line 2: there is a no-break space after 'seed:'"),
        (b"a: 1\n\tseed: 1", "line 2: this is not YAML"),
    ],
)
def test_a_config_that_cannot_be_read_is_named_with_its_line(tmp_path, content, message):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(InputError, match=f"config.yaml, {message}"):
        check_readable(tmp_path / "config.yaml")


@pytest.mark.parametrize("name", ["..", "../x", "/etc", "-rf", "a b", "{x}", "é" * 300, "a\nb"])
def test_any_name_is_one_plain_folder(name):
    assert re.fullmatch(FOLDER, folder_name(name))
    assert len(folder_name(name).encode()) <= 100


def test_only_large_work_is_divided_and_blocks_cover_every_repeat_once():
    result = analysis("{datasets: [golub_train, {name: x, tcga: [KICH, KIRC]}]}")
    assert result.blocks("golub_train", "svm-l1-none") == ["1-10"]
    blocks = [map(int, block.split("-")) for block in result.blocks("x", "svm-l1-none")]
    assert len(blocks) > 1
    assert [r for first, last in blocks for r in range(first, last + 1)] == list(range(1, 11))


def test_a_wide_table_is_warned_of_with_an_estimate_and_a_way_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.csv").write_text("sample,class\n" + "a,b\n" * 200)
    with open("x.csv", "wb") as table:
        table.truncate(200 * 450_000 * 6)
    own = "{name: x, expression: x.csv, samples: s.csv, label: class, scale: log2}"
    result = analysis(f"{{datasets: [bcr_abl, {own}]}}")
    (warning,) = result.warnings(result.pairs())
    assert "'x' has about 200 samples and 450,000 features" in warning
    assert re.search(r"from \d+ min .* to \d+ min", warning)
    assert warning.endswith("without svm-l2-monotone, svm-l1-monotone.")
    assert not result.warnings([("x", "auto")])


def test_resources_follow_the_data_and_double_on_a_retry():
    resources = needs(lambda samples: Shape(samples, 20_000), lambda samples: samples)
    for resource in resources.values():
        assert resource(1000, 1) > resource(50, 1)
        assert resource(1000, 2) == 2 * resource(1000, 1)


def test_run_takes_the_folders_config_unless_another_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--configfile" not in completed([])
    Path("config.yaml").touch()
    assert completed(["prepare"])[:4] == ["--cores", "all", "--configfile", "config.yaml"]
    assert not {"config.yaml", "all"} & set(completed(["-c2", "--configfile", "other.yaml"]))
    assert Path(completed(["--profile", "slurm"])[-1], "config.yaml").is_file()
