"""The manual's downloads, as they are written there, from a mirror."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from invarix import rma
from invarix.cli import main
from pipeline.project import INVARIX, REPOSITORY, run
from public_files import barcodes, put, put_firehose, put_raw_series

COUNTS = "GSE201926_raw_counts_GRCh38.p13_NCBI.tsv.gz"


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.workflow
def test_the_examples_of_public_data(tmp_path, mirror, shared_data, monkeypatch, capsys):
    shutil.copytree(shared_data / "mirror", mirror, dirs_exist_ok=True, copy_function=_link)
    counts = (shared_data / "geo" / COUNTS).read_bytes()
    put(mirror, f"www.ncbi.nlm.nih.gov/geo/download/{COUNTS}", counts)
    for cohort in ("KICH", "KIRC"):
        put_firehose(mirror, cohort, barcodes(cohort[2:]))
    monkeypatch.chdir(tmp_path)
    inspect, download = (shlex.split(block)[1:] for block in blocks("public-data.md", "sh"))
    assert main([*inspect, "--mirror", str(mirror)]) == 0
    assert "Liver Non-Tumor Tissue" in capsys.readouterr().out

    configs = map(yaml.safe_load, blocks("public-data.md", "yaml"))
    datasets = [entry for config in configs for entry in config["datasets"]]
    Path("config.yaml").write_text(yaml.safe_dump({"datasets": datasets, "mirror": str(mirror)}))
    run([INVARIX, *download], tmp_path)
    fetched = {path.name for path in Path("resources/downloads").rglob("*")}
    assert {COUNTS, "GDS507.soft.gz", "GPL97.annot.gz", "data_set_ALL_AML_train.txt"} < fetched


def _link(real, link):
    Path(link).symlink_to(real)


def test_rma_fetches_its_layout_from_a_mirror(mirror, shared_data):
    put_raw_series(mirror, shared_data)
    arrays = sorted((shared_data / "affy/test3/cel_xda").iterdir())
    expected = rma(arrays, shared_data / "affy/test3/layout/xda/Test3.CDF")
    assert rma(arrays, mirror=str(mirror)).equals(expected)
