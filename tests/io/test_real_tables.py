"""Real files of each format, against what pandas reads from them."""

import numpy as np
import pandas as pd
import pytest

from invarix.io.matrix import read_matrix
from invarix.io.sample_sheet import read_sample_sheet

LEGACY = "tcga_legacy/unc.edu.0cbec58e-f95e-4c60-a85d-210dc56bdf3c.1545124.rsem.genes.results"


def by_pandas(path, **options):
    return pd.read_csv(path, sep="\t", float_precision="round_trip", **{"index_col": 0} | options)


def assert_same(matrix, frame):
    assert matrix.features == list(frame.index)
    np.testing.assert_array_equal(matrix.matrix, frame.to_numpy(float).T)


def test_gct_and_cls(shared_data):
    path = shared_data / "genepattern" / "all_aml_train.gct"
    matrix = read_matrix(path)
    assert_same(matrix, by_pandas(path, skiprows=2).iloc[:, 1:39])
    labels = read_sample_sheet(path.with_suffix(".cls"))["label"]
    assert labels == [sample[:3] for sample in matrix.samples]


def test_res_that_names_every_sample_alike(shared_data):
    path = shared_data / "genepattern" / "DBA_cel_files_small.res"
    matrix = read_matrix(path)
    assert_same(matrix, by_pandas(path, skiprows=3, header=None, index_col=1)[[2, 4, 6, 8]])
    assert matrix.samples == ["sample_1", "sample_2", "sample_3", "sample_4"]
    labels = read_sample_sheet(path.with_suffix(".cls"))["label"]
    assert labels == ["tumor", "tumor", "normal", "normal"]


def test_cbioportal_entrez_column_is_no_sample(shared_data):
    path = shared_data / "rnaseq" / "cbioportal" / "data_expression_median.txt"
    assert_same(read_matrix(path), by_pandas(path).drop(columns="Entrez_Gene_Id"))


@pytest.mark.parametrize(("measure", "first"), [(None, 0), ("reads_per_million_miRNA_mapped", 1)])
def test_firehose(shared_data, measure, first):
    (path,) = (shared_data / "rnaseq" / "firehose").iterdir()
    assert_same(read_matrix(path, measure=measure), by_pandas(path, skiprows=[1]).iloc[:, first::3])


@pytest.mark.parametrize(
    ("file", "counts", "tpm"),
    [
        ("rsem/ERR188021.genes.results.gz", "expected_count", "TPM"),
        ("rsem/ERR188021.isoforms.results.gz", "expected_count", "TPM"),
        ("salmon/ERR188021.quant.sf.gz", "NumReads", "TPM"),
        ("kallisto/ERR188021.abundance.tsv.gz", "est_counts", "tpm"),
        ("gdc/test_set_1.final.tsv.gz", "unstranded", "tpm_unstranded"),
    ],
)
def test_quantifications(shared_data, file, counts, tpm):
    path = shared_data / "rnaseq" / file
    frame = by_pandas(path, comment="#")
    frame = frame[~frame.index.str.startswith("N_")]
    matrix = read_matrix(path)
    assert_same(matrix, frame[[counts]])
    assert matrix.scale == "counts"
    assert matrix.samples == ["test_set_1.final" if "gdc" in file else "ERR188021"]
    assert_same(read_matrix(path, measure="tpm"), frame[[tpm]])


def test_tcga_legacy_keeps_genes_that_share_a_symbol(shared_data):
    path = shared_data / "rnaseq" / LEGACY
    matrix = read_matrix(path)
    assert_same(matrix, by_pandas(path)[["raw_count"]])
    assert (matrix.symbols.count(""), matrix.symbols.count("SLC35E2")) == (29, 2)
    shares = by_pandas(path)["scaled_estimate"]
    np.testing.assert_allclose(read_matrix(path, measure="tpm").matrix[0], 1e6 * shares)


def test_a_folder_of_rsem_files_gives_genes(shared_data):
    folder = shared_data / "rnaseq" / "rsem"
    matrix = read_matrix(folder, ["ERR188088", "ERR188021"])
    columns = [by_pandas(folder / f"{name}.genes.results.gz") for name in matrix.samples]
    assert_same(matrix, pd.concat(columns, axis=1)["expected_count"])
    assert len(read_matrix(folder, ["ERR188021"], level="transcript").features) == 200_401


@pytest.mark.parametrize(
    "file", ["gdc/GCv36_manifest_TCGA-CHOL.tsv", "xena/xena_sample_counts.DERIVED.tsv"]
)
def test_tables_of_text(shared_data, file):
    path = shared_data / "rnaseq" / file
    frame = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    assert read_sample_sheet(path) == frame.to_dict("list")
