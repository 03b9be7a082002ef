"""Folders of quantifications, GEO's files, AnnData and compressed files."""

import errno
import gzip
import tracemalloc

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from exported_cohort import FLAT, GENES, LABELS, SAMPLES, SHEET, VALUES, assert_whole, loader
from invarix.errors import InputError
from invarix.io import compressed
from invarix.io.geo import read_annotation, read_series_matrix
from invarix.io.matrix import read_matrix
from invarix.sources.new_samples import read_samples
from public_files import series_matrix

RANDOM = np.random.default_rng(2)


@pytest.fixture
def load(tmp_path):
    return loader(tmp_path)


FEATURE_COUNTS = "# featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t{}x.bam\n"
KALLISTO = "target_id\tlength\teff_length\test_counts\ttpm\ng\t9\t8\t{}\t4\nh\t9\t8\t50\t6\n"
BIOTYPES = FEATURE_COUNTS.format("") + "protein_coding\t1\t1\t9\t+\t9\t{}\nrRNA\t1\t1\t9\t+\t9\t5\n"
FOLDERS = {
    "nf-core": {"{}/abundance.tsv": KALLISTO, "featurecounts/{}.featureCounts.tsv": BIOTYPES},
    "nf-core, from above": {
        "kallisto/{}/abundance.tsv": KALLISTO,
        "kallisto/kallisto.merged.gene_counts.tsv": "gene_id\tgene_name\ta\tb\ng\tG\t1\t{}\n",
        "hisat2/featurecounts/{}.featureCounts.txt": BIOTYPES,
    },
    "HTSeq": {"{}.counts": "g\tG\tcoding\t{}\nh\tH\tcoding\t50\n__no_feature\t\t\t9\n"},
    "featureCounts": {
        "{}_counts.txt": FEATURE_COUNTS.format("gene_name\tlevel\t")
        + "g\t1\t1\t9\t+\t9\tG\t2\t{}\nh\t1\t1\t9\t+\t9\tH\t2\t50\n"
    },
}


@pytest.mark.parametrize("form", FOLDERS)
def test_folders_of_quantifications(load, tmp_path, form):
    for pattern, content in FOLDERS[form].items():
        for count, sample in enumerate(SAMPLES, 100):
            (path := tmp_path / "out" / pattern.format(sample)).parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_text(content.format(count))
    dataset = load(quantifications=str(tmp_path / "out"))
    assert dataset.matrix.tolist() == [[count, 50] for count in range(100, 112)]
    assert dataset.symbols == (None if "nf-core" in form else ["G", "H"])
    assert sorted(read_matrix(tmp_path / "out").samples) == sorted(SAMPLES)


def test_a_stray_quote_in_a_series_matrix_shifts_nothing(tmp_path):
    cells = ['needle: 2"', '"cut"', 'needle: 3"', "a\tb"]
    content = series_matrix(
        [("title", [*cells[:3], "d"]), ("description", cells)], values=[[1, 2, 3, 4]], probes=["p"]
    )
    (path := tmp_path / "matrix.txt.gz").write_bytes(content)
    fields = read_series_matrix(path).sample_table
    assert fields["title"] == [*cells[:3], "d"] and fields["description"][2:] == [cells[2], "a b"]
    path.write_bytes(gzip.decompress(content).replace(b'\t"d"', b""))
    with pytest.raises(InputError, match="Sample_title: has 3 cells for 4 samples"):
        read_series_matrix(path)


def test_a_platforms_gene_assignments_are_symbols(tmp_path):
    (path := tmp_path / "GPL1.soft").write_text(
        "^PLATFORM = GPL1\n#ID = \n#gene_assignment = \n"
        "!platform_table_begin\nID\tgene_assignment\n"
        "1\tNM_1 // A // x /// NM_2 // A // y\n2\t---\n3\tNM_3 // B // x /// NM_4 // C // y\n"
        "!platform_table_end\n"
    )
    assert read_annotation(path) == {"1": "A", "2": "", "3": "B///C"}


@pytest.mark.parametrize("form", ["dense", "sparse", "layer", "numbered"])
def test_h5ad(load, tmp_path, form):
    values, obs = VALUES.to_numpy().T, SHEET.set_index("sample").astype("category")
    data = anndata.AnnData(
        {"sparse": sparse.csr_matrix(values), "layer": values * 0}.get(form, values),
        obs.reset_index().rename(str) if form == "numbered" else obs,
        FLAT[["gene"]].rename(str) if form == "numbered" else pd.DataFrame(index=GENES),
        layers={"logged": values},
    )
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path := tmp_path / "cohort.h5ad")
    dataset = load(sheet=None, expression=str(path), measure="logged" if form == "layer" else None)
    assert_whole(dataset)
    assert dataset.labels == LABELS
    assert_whole(read_samples(path, GENES, dataset.reading))
    assert load(samples=str(path)).labels == LABELS
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(InputError, match="no readable"):
        read_matrix(path)


def test_a_bomb_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(compressed, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(RANDOM.bytes(9000) * 120) * 40)
    tracemalloc.start()
    with pytest.raises(InputError, match="more than the limit"):
        compressed.read_bytes(path, limit=40 << 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_a_full_disk_is_not_blamed_on_the_file_being_read(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"a"))
    with pytest.raises(InputError, match="disk is full"), compressed.open_unpacked(path):
        raise OSError(errno.ENOSPC, "No space left on device")
