"""Every kind of source, through Snakemake to a report."""

import gzip
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from loopback import Reply, cut, gdc_page
from public_files import (
    SERIES,
    barcodes,
    counts,
    put,
    put_firehose,
    put_gdc,
    put_platforms,
    put_raw_series,
    tsv,
)

pytestmark = pytest.mark.workflow


@pytest.fixture
def snakemake(repository, tmp_path):
    def run(datasets, mirror, *targets):
        config = {
            "mirror": str(mirror),
            "datasets": datasets,
            "models": ["weighted-voting"],
            "cross_validation": {"folds": 2, "repeats": 1},
            "permutation_test": {"permutations": 0},
        }
        (tmp_path / "own.yaml").write_text(yaml.safe_dump(config))
        command = [sys.executable, "-m", "snakemake", *targets, "--cores", "1"]
        command += ["--snakefile", repository / "Snakefile", "--configfile", "own.yaml"]
        return subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=False)

    return run


def assert_reported(done, folder, sizes):
    assert done.returncode == 0, done.stderr[-3000:]
    summary = pd.read_csv(folder / "results/summary.tsv", sep="\t")
    assert dict(zip(summary["dataset"], summary["samples"], strict=True)) == sizes
    page = (folder / "results/report.html").read_text()
    assert all(name in page for name in sizes)


def test_real_files_from_a_folder(snakemake, tmp_path, shared_data):
    datasets = [
        "golub",
        "yeast",
        {"name": "series", "geo": "GSE42872", "class_words": {"a": "control", "b": "vemurafenib"}},
        {"name": "curated", "geo": "GDS507", "label": "disease state", "merge_probes": True},
        {"name": "family", "geo": "GSE781", "platform": "GPL97", "scale": "linear"}
        | {"label": "source_name", "class_words": {"normal": "normal"}, "other_class": "RCC"},
    ]
    sizes = {"golub": 72, "yeast": 384, "series": 6, "curated": 17, "family": 17}
    assert_reported(snakemake(datasets, shared_data / "mirror"), tmp_path, sizes)


def test_a_faulty_server_and_local_folders(snakemake, tmp_path, shared_data, server, mirror):
    put_platforms(mirror, "GSE1235")
    raw = put_raw_series(mirror, shared_data)
    for cohort, site in (("KICH", "KL"), ("KIRC", "A3")):
        put_firehose(mirror, cohort, barcodes(site))
        put_gdc(server, cohort, barcodes(site))

    arrays = shared_data / "affy/test3"
    names = ["TestA1", "TestA2", "TestB1", "TestB2"]
    put(tmp_path, "sheet.tsv", tsv([["sample", "label"], *([name, name[4]] for name in names)]))
    for name, sample in zip(names, counts(0, 4).T, strict=True):
        rows = [["Name", "TPM", "NumReads"], *([f"t{i}", n, n] for i, n in enumerate(sample))]
        put(tmp_path, f"salmon/{name}/quant.sf", tsv(rows))

    tar = (mirror / SERIES / "suppl/GSE1234_RAW.tar").read_bytes()
    archive = next(mirror.rglob("*KICH*.tar.gz"))
    server.script |= {
        "GSE1234_series_matrix.txt.gz": [Reply(b"<html>Are you a robot?</html>")],
        "GSE1234_RAW.tar": [cut(tar), Reply(gzip.compress(tar), 200, {"Content-Encoding": "gzip"})],
        "GSE1235-GPL96_series_matrix.txt.gz": [Reply(status=429)],
        archive.name: [Reply(gzip.compress(b"under a wrong checksum"))],
        "files": [gdc_page([], 6)],
    }
    datasets = [
        {"name": "raw", **raw},
        {"name": "platforms", "geo": "GSE1235", "platform": ["GPL96", "GPL571"], "label": "state"},
        {"name": "firehose", "tcga": ["KICH", "KIRC"]},
        {"name": "gdc", "tcga": ["KICH", "KIRC"], "tcga_source": "gdc"},
        {"name": "arrays", "cel": str(arrays / "cel_xda"), "samples": "sheet.tsv"},
        {"name": "salmon", "quantifications": "salmon", "samples": "sheet.tsv"},
    ]
    fetched = snakemake(datasets, server.url, "download")
    assert fetched.returncode == 0, fetched.stderr[-3000:]
    assert not any(server.script.values())

    server.requests.clear()
    sizes = {"raw": 4, "platforms": 12, "firehose": 8, "gdc": 8, "arrays": 4, "salmon": 4}
    assert_reported(snakemake(datasets, server.url), tmp_path, sizes)
    assert server.requests == []


def test_a_404_stops_the_run_with_its_cause(snakemake, server):
    done = snakemake([{"name": "typo", "geo": "GDS1", "label": "state"}], server.url, "download")
    assert done.returncode
    assert "GDS1.soft.gz does not exist (HTTP 404)" in done.stderr
    assert "Traceback" not in done.stderr
