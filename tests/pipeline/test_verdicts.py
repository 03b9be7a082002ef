"""Flawed cohorts as files, with no setting that gives the flaw away, through to summary.tsv."""

import numpy as np
import pandas as pd
import pytest

from pipeline.project import Project

pytestmark = pytest.mark.workflow

SAMPLES = [f"s{number}" for number in range(60)]
IS_ILL = np.arange(60) // 2 % 2


def written(folder, name, values, scale="log2", **fields):
    genes = pd.Index([f"g{gene}" for gene in range(values.shape[1])], name="gene")
    pd.DataFrame(values.T, genes, SAMPLES).round(3).to_csv(folder / f"{name}.csv")
    sheet = {"sample": SAMPLES, "state": np.where(IS_ILL, "ill", "healthy"), **fields}
    pd.DataFrame(sheet).to_csv(folder / f"{name}-samples.csv", index=False)
    files = {"expression": f"{name}.csv", "samples": f"{name}-samples.csv"}
    return {"name": name, **files, "label": "state", "scale": scale}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("verdicts"), np.random.default_rng(0)
    noise = random.normal(8, 2.8, 400) + random.normal(size=(60, 400))
    twice = noise[::2].repeat(2, axis=0) + random.normal(0, 0.3, noise.shape)
    batched = noise + np.outer(IS_ILL, random.normal(0, 0.5, 400))
    thinned = random.poisson(2 ** (noise - 3) * np.where(IS_ILL, 0.3, 1)[:, None])
    marked = noise.copy()
    marked[:, :15] = 8 + random.normal(size=(60, 15)) + np.outer(IS_ILL, [3] * 10 + [0] * 5)
    (folder / "panel.txt").write_text("".join(f"g{gene}\n" for gene in range(15)))
    project = Project.create(folder, ["svm-l2-none", "auto"], datasets=())
    project.config["datasets"] = [
        written(folder, "twice", twice),
        written(folder, "batched", batched, batch=IS_ILL + 1),
        written(folder, "thinned", thinned, "counts"),
        written(folder, "panel", random.poisson(2**marked), "counts")
        | {"genes": "panel.txt", "positive": "ill", "prevalence": 0.02},
    ]
    project.run("summarise")
    return lambda name: pd.read_csv(project.results / name, sep="\t", index_col=0)


def test_each_flaw_is_found_and_named(results):
    summary = results("summary.tsv").query("model == 'auto'").fillna("")
    assert summary[["verdict", "confounded_by"]].T.to_dict("list") == {
        "twice": ["not shown", ""],
        "batched": ["confounded", "batch"],
        "thinned": ["confounded", "depth"],
        "panel": ["better than chance", ""],
    }
    assert summary.accuracy["batched"] > 0.9
    assert results("twice/quality.tsv").near_copies[["s0", "s59"]].tolist() == ["s1", "s58"]


def test_a_panels_samples_are_checked_on_all_their_genes(results):
    assert results("panel/quality.tsv").genes_detected.min() > 300
    assert set(results("panel/confounding.tsv").tracks_class) == {"no"}


def test_predictive_values_are_at_the_stated_prevalence(results):
    row = results("summary.tsv").loc["panel"].iloc[1]
    found, alarms = 0.02 * row.sensitivity, 0.98 * (1 - row.specificity)
    assert (row.positive, row.ppv) == ("ill", pytest.approx(found / (found + alarms)))
    assert row.ppv_low < 0.5 < row.sensitivity_low


def test_other_models_are_compared_with_auto(results):
    (_, other), (_, auto) = results("summary.tsv").loc["thinned"].iterrows()
    assert other.compared_with == "auto"
    assert other.difference == pytest.approx(other.balanced_accuracy - auto.balanced_accuracy)
    assert other.difference_low > 0  # it sees the depth, which is no merit
    assert other.verdict == "confounded"
    assert np.isnan(auto.difference)
