"""The workflow and the command together, as the manual tells a user to run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from generated_cohorts import cohort, table_of

pytestmark = pytest.mark.workflow


def shell(script, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()[-4000:]
    return (done.stdout + done.stderr).decode()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def write(data, expression, samples, **fields):
    table_of(data).to_csv(expression)
    sheet = {"sample": data.samples, "diagnosis": data.labels, **fields}
    pd.DataFrame(sheet).to_csv(samples, index=False)


def read(path):
    return pd.read_csv(path, sep="\t")


def test_the_newcomers_page_leads_to_a_prediction(repository, tmp_path):
    write(cohort(scale="linear"), tmp_path / "expression.csv", tmp_path / "samples.csv")
    new = cohort("new", seed=1, scale="linear")
    table_of(new).to_csv(tmp_path / "new.csv")
    shell("".join(blocks(repository / "docs/own-data.md", "sh")), tmp_path)
    assert (tmp_path / "results/report.html").exists()
    assert np.mean(read(tmp_path / "predictions.tsv")["predicted"] == new.labels) > 0.9


def test_the_evidence_target_writes_its_tables(tmp_path):
    mine, theirs = (
        {"name": name, "expression": f"{stem}.csv", "samples": f"{stem}-samples.csv"}
        | {"label": "diagnosis", "scale": "linear"}
        for name, stem in (("mine", "a"), ("theirs", "b"))
    )
    config = {"datasets": [mine | {"batch": "site", "validate_on": ["theirs"]}, theirs]}
    config |= {"models": ["svm-l2-affine"], "permutation_test": {"permutations": 19}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    for seed, name in enumerate("ab"):
        files = tmp_path / f"{name}.csv", tmp_path / f"{name}-samples.csv"
        write(cohort(name, seed, scale="linear"), *files, site=list("xxyy" * 6))
    results = tmp_path / "results"
    model = results / "mine/models/svm-l2-affine.json"
    shell(f"invarix run evidence {model.relative_to(tmp_path)}", tmp_path)
    shell(f"invarix predict {model} b.csv -o b.tsv", tmp_path)

    calls = read(results / "mine/validation/theirs/svm-l2-affine.tsv")
    np.testing.assert_allclose(calls["score"], read(tmp_path / "b.tsv")["score"], atol=1e-6)
    (row,) = read(results / "validation.tsv").itertuples(index=False)
    assert row[:4] == ("mine", "theirs", "svm-l2-affine", np.mean(calls.label == calls.predicted))
    assert row.accuracy_low < row.accuracy <= row.accuracy_high
    (permutation,) = map(read, results.glob("mine/permutation/*.tsv"))
    assert permutation[["model", "p_value"]].values.tolist() == [["svm-l2-affine", 0.05]]
    assert list(read(results / "mine/batches/svm-l2-affine.tsv")["tested"]) == [12, 12, 24]
    assert set(read(results / "mine/confounding.tsv")["confounded"]) == {"no"}
    assert "Nothing to be done" in shell("invarix run evidence", tmp_path)


def test_tuberculosis_goes_from_three_studies_to_a_fourth(repository, shared_data, tmp_path):
    page = repository / "docs/laboratories.md"
    (tmp_path / "tb").symlink_to(shared_data / "transfer/tb_active_vs_latent")
    (tmp_path / "config.yaml").write_text(blocks(page, "yaml")[0])
    shell("".join(blocks(page, "sh")), tmp_path)
    (row,) = read(tmp_path / "results/validation.tsv").itertuples()
    assert row.model_file == "tb/models/auto.json"
    report = (tmp_path / "results/report.html").read_text()
    assert row.model_file in report
    assert re.findall('<section id="dataset-(.*?)"', report)[0] == "tb"
    assert not (tmp_path / "results/tb/validation/india/models").exists()
    tested = read(tmp_path / "results/tb/validation/india/auto.tsv").set_index("sample")
    for name, column in (("as-it-is.tsv", "score"), ("adapted.tsv", "adapted_score")):
        scores = read(tmp_path / name).set_index("sample")["score"]
        np.testing.assert_allclose(scores[tested.index], tested[column], 1e-9, 1e-9)
    assert row.adapted_balanced_accuracy > 0.8
    assert (read(tmp_path / "results/tb/studies.tsv").auc > 0.8).all()
