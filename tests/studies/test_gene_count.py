import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from invarix import FisherDiscriminant, SNRSelector, WeightedVoting
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.models.learner import Task
from invarix.models.voting import InnovativeVoting
from invarix.sources.catalogue import resolve
from invarix.sources.fetch import fetch
from invarix.sources.load import load_dataset
from invarix.studies import gene_count_sweep as sweep
from invarix.studies.gene_count_experiment import make_protocols, run_experiments
from invarix.studies.gene_count_findings import rates, totals
from invarix.studies.gene_count_page import claims_of, write_study


@pytest.fixture(scope="module")
def published(shared_data, tmp_path_factory):
    def load(entry):
        spec, folder = resolve(entry), tmp_path_factory.mktemp("downloads")
        return load_dataset(spec, fetch(spec, folder, str(shared_data / "mirror")))

    return load


@pytest.fixture(scope="module")
def golub(published):
    return published({"name": "golub", "transform": "none"})


@pytest.fixture(scope="module")
def golub_training(golub):
    rows = np.array(golub.sample_table["subset"]) == "train"
    return golub.matrix[rows], np.array(golub.labels)[rows]


@pytest.fixture(scope="module")
def golub_findings(golub):
    return run_experiments(golub, [*range(1, 19), 25, 200], [1], draws=20, seed=0)


def generated(classes=2, samples=30, genes=50, **columns):
    random = np.random.default_rng(0)
    codes = np.arange(samples) % classes
    X = random.normal(8, 1, (samples, genes)) + 0.6 * random.normal(size=(classes, genes))[codes]
    sheet = {"sample": [f"s{i}" for i in range(samples)], "label": [f"c{c}" for c in codes]}
    return Dataset.of(X, [f"g{j}" for j in range(genes)], sheet | columns, "log2", name="mine")


def test_golub_snr_values(golub, golub_training):
    X, labels = golub_training
    snr = pd.Series(SNRSelector().fit(X, labels == "ALL").scores_, golub.features).round(4)
    highest = {"U22376_cds2_s_at": 1.3393, "X59417_at": 1.1246, "U05259_rna1_at": 1.1032}
    lowest = {"M55150_at": -1.4676, "U50136_rna1_at": -1.4217, "X95735_at": -1.4058}
    assert snr.nlargest(3).to_dict() == highest
    assert snr.nsmallest(3).to_dict() == lowest


@pytest.mark.parametrize(
    ("protocol", "pairs", "expected"),
    [
        ("leave-one-out", 1, [2, 2, 1]),
        ("leave-one-out", 5, [1, 1, 2]),
        ("leave-one-out", 10, [2, 1, 4]),
        ("leave-one-out", 18, [1, 1, 10]),
        ("leave-one-out", 25, [1, 1, 4]),
        ("independent", 1, [6, 6, 6]),
        ("independent", 5, [2, 2, 3]),
        ("independent", 10, [2, 2, 5]),
        ("independent", 18, [2, 4, 16]),
        ("independent", 25, [1, 4, 7]),
        ("independent", 200, [2, 1, 4]),
    ],
)
def test_golub_error_counts(golub_findings, protocol, pairs, expected):
    errors = totals(golub_findings.errors).set_index(["protocol", "pairs", "classifier"]).errors
    assert [errors[protocol, pairs, name] for name in sweep.PAPER_CLASSIFIERS] == expected


def test_golubs_36_strong_calls_are_all_right(golub_training):
    X, labels = golub_training
    model = make_pipeline(SNRSelector(25), WeightedVoting(threshold=0.3))
    calls = np.concatenate(
        [model.fit(np.delete(X, i, 0), np.delete(labels, i)).predict(X[[i]]) for i in range(38)]
    )
    assert (np.sum(calls == labels), np.sum(calls == "no call")) == (36, 2)


def test_golub_iwv_accuracy(golub_findings):
    assert 1 - rates(golub_findings.errors, "independent").iwv.mean() == pytest.approx(
        0.73, abs=5e-3
    )


def test_golub_wrapper_flatters_itself_on_the_test_set(golub_findings):
    errors = pd.DataFrame(golub_findings.wrapper).query("genes == 3").groupby("selection").errors
    # The references come from other random draws; these bounds are about three standard errors.
    assert errors.mean()["test"] == pytest.approx(0.15, abs=0.4)
    assert errors.mean()["training"] == pytest.approx(5.0, abs=1.8)
    assert errors.mean()["shuffled"] == pytest.approx(3.2, abs=1.0)
    assert len(golub_findings.models) == 3 * 7129


def test_golub_mixed_halves_are_the_papers(golub):
    task = Task.from_labels(golub.matrix, golub.codes)
    for ((train, test),) in make_protocols(task, None, 3, 0)[0]["mixed"]:
        assert np.bincount(task.codes[train]).tolist() == [24, 12]
        assert np.bincount(task.codes[test]).tolist() == [23, 13]


def test_yeast_accuracy(published):
    findings = run_experiments(published("yeast"), [1, 4, 8], [1], draws=10, seed=0)
    accuracy = 1 - rates(findings.errors, "mixed")[list(sweep.PAPER_CLASSIFIERS)]
    expected = [[0.69, 0.75, 0.74], [0.68, 0.76, 0.75], [0.69, 0.77, 0.76]]
    np.testing.assert_allclose(accuracy.T, expected, atol=0.025)


def test_verdicts_follow_the_figures(golub_findings):
    def verdict(findings, words):
        return next(claim.verdict for claim in claims_of(findings) if words in claim.claim)

    assert verdict(golub_findings, "100% accuracy") == "does not hold"
    assert verdict(golub_findings, "Fisher gets worse") == "holds"
    faultless = replace(
        golub_findings,
        errors=[row | {"errors": 0} for row in golub_findings.errors],
        wrapper=[row | {"errors": 0} for row in golub_findings.wrapper],
    )
    assert verdict(faultless, "100% accuracy") == "holds"
    assert verdict(faultless, "Fisher gets worse") == "does not hold"


@pytest.mark.parametrize("classes", [2, 3])
def test_the_sweep_equals_a_pipeline_for_each_count(classes):
    dataset = generated(classes, samples=90)
    X, y, pairs = dataset.matrix, dataset.codes, [1, 3, 12, 20]
    X[np.random.default_rng(1).random(X.shape) < 0.03] = np.nan
    train, test = np.arange(30), np.arange(30, 90)

    def errors(*steps):
        model = OneVsRestClassifier(make_pipeline(SimpleImputer(), *steps)).fit(X[train], y[train])
        return np.sum(model.predict(X[test]) != y[test])

    peers = {
        "weighted-voting": WeightedVoting(),
        "svm": SVC(kernel="linear", tol=1e-8),
        "fisher": FisherDiscriminant(0),
        "shrunk": FisherDiscriminant(),
    }
    task, scorers = Task.from_labels(X, y), sweep.PAPER_CLASSIFIERS
    scorers = scorers | {"shrunk": sweep.shrunk_fisher_scores}
    for name, ours in sweep.count_errors(task, [(train, test)], pairs, scorers).items():
        assert list(ours) == [errors(StandardScaler(), SNRSelector(k), peers[name]) for k in pairs]
    voting = {"iwv": sweep.voting_scores}
    ours = sweep.count_errors(task, [(train, test)], pairs, voting, sweep.by_innovation)["iwv"]
    assert list(ours) == [errors(InnovativeVoting(2 * k)) for k in pairs]


def test_no_protocol_divides_a_subject():
    groups = np.arange(30) // 3
    task = Task.from_labels(np.zeros((30, 4)), np.arange(30) % 2, groups)
    protocols, notes = make_protocols(task, ["train"] * 20 + ["test"] * 10, 3, 0)
    assert list(protocols) == ["leave-one-out", "independent", "mixed"]
    for train, test in (s for draws in protocols.values() for draw in draws for s in draw):
        assert len(test)
        assert not set(groups[train]) & set(groups[test])
    assert "leaves out 1 of 10" in notes[0]


def test_too_few_varying_features_are_refused():
    dataset = generated()
    dataset.matrix[:, 3:] = 1
    with pytest.raises(InputError, match="'mine' has 3 features that vary"):
        run_experiments(dataset, [1], [1], 1, 0)


@pytest.mark.parametrize(
    ("shape", "pairs"),
    [((2, 4, 5), [1, 400]), ((3, 30, 50), [20]), ((2, 120, 7), [1, 2, 3, 4]), ((2, 30, 50), [2])],
)
def test_any_shape_gets_a_page_that_keeps_names_as_text(shape, pairs, tmp_path):
    dataset = generated(*shape)
    dataset = replace(
        dataset,
        name="<b>",
        feature_table={"feature": [f"<i>${name}$" for name in dataset.features]},
    )
    run_experiments(dataset, pairs, [0.1, 1], 2, 0).save(tmp_path / "findings.npz")
    write_study({"x": tmp_path / "findings.npz"}, tmp_path)
    html = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in html
    assert "<i>" not in html
    assert html.count("<img") == len(list(tmp_path.glob("figures/x-*.svg"))) >= 2
    assert not pd.read_csv(tmp_path / "claims.tsv", sep="\t").ours.str.contains("nan").any()


@pytest.mark.workflow
def test_the_target_runs_on_a_users_own_files(repository, tmp_path):
    dataset = generated(subset=["train"] * 20 + ["test"] * 10)
    pd.DataFrame(dataset.sample_table).to_csv(tmp_path / "samples.csv", index=False)
    values = pd.DataFrame(dataset.matrix.T, dataset.features, dataset.samples)
    values.to_csv(tmp_path / "values.csv")
    own = {"name": "my set", "expression": "values.csv", "samples": "samples.csv"}
    config = {
        "datasets": [own | {"label": "label", "scale": "log2"}],
        "gene_count_study": {"datasets": ["my set"], "pairs": [1, 5], "draws": 2},
    }
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(config))
    command = [sys.executable, "-m", "snakemake", "gene_count_study", "--cores", "1"]
    command += ["--directory", tmp_path, "--configfile", tmp_path / "mine.yaml"]
    users_file = tmp_path / "results/gene_count_study/figures/for my talk.svg"
    users_file.parent.mkdir(parents=True)
    users_file.touch()
    first, second = (
        subprocess.run(command, cwd=repository, capture_output=True, text=True) for _ in range(2)
    )
    assert first.returncode == 0, first.stderr
    assert users_file.exists()
    assert "Nothing to be done" in second.stderr + second.stdout
    errors = pd.read_csv(tmp_path / "results/gene_count_study/errors.tsv", sep="\t")
    assert list(errors)[:6] == ["dataset", "protocol", "classifier", "pairs", "errors", "tested"]
    tested = errors.groupby(["dataset", "protocol"]).tested.max()["my set"]
    assert tested.to_dict() == {"leave-one-out": 20, "independent": 10, "mixed": 30}
    assert (tmp_path / "results/gene_count_study/figures/my_set-wrapper.svg").is_file()
