import numpy as np
import pandas as pd
import pytest

from affy_files import write_tar
from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.io.affymetrix.cel_files import CelFile
from invarix.preprocess.rma.frozen import summarise
from invarix.sources.fetch import Fetcher, paths
from invarix.sources.raw_arrays import fetch_layout_of, files_of, with_rma

NAMES = ["GSM1_liver.CEL.gz", "GSM12.cel", "a.1.CEL", "b.CEL", "B.CEL", "c.CEL", "c.CEL.gz"]
FILES = [CelFile(name, name, bytes) for name in NAMES]


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        ("GSM1", "GSM1_liver.CEL.gz"),
        ("gsm1_LIVER", "GSM1_liver.CEL.gz"),
        ("GSM1_liver.CEL", "GSM1_liver.CEL.gz"),
        ("GSM12.CEL.gz", "GSM12.cel"),
        ("A.1", "a.1.CEL"),
        ("B", "B.CEL"),
        ("c.CEL.gz", "c.CEL.gz"),
    ],
)
def test_sample_finds_its_file(sample, name):
    assert [file.name for file in files_of([sample], FILES)] == [name]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (["GSM1", "GSM123", "a"], "No CEL file for the samples 'GSM123', 'a'"),
        (["c"], "several CEL files: c.CEL, c.CEL.gz"),
        (["GSM1", "GSM1_liver"], "both the samples GSM1 and GSM1_liver"),
    ],
)
def test_unclear_matches_are_refused(samples, message):
    with pytest.raises(InputError, match=message):
        files_of(samples, FILES)


def test_only_the_sheets_arrays_enter_rma_and_choose_the_layout(shared_data, tmp_path):
    root = shared_data / "affy/test3"
    cel = [shared_data / "affy/odd", root / "cel_text", root / "cel_xda"]
    samples = {"sample": ["TestB2", "testa1", "TestB1.CEL", "TestA2"], "label": list("baba")}
    write_tar(
        tmp_path / "mirror/bioarchive.galaxyproject.org/test3cdf_2.18.0.tar.gz",
        {"test3cdf/data/test3cdf.rda": (root / "layout/test3cdf.BUILT.rda").read_bytes()},
        "w:gz",
    )
    chosen = Dataset.of(np.empty((4, 0)), [], samples)
    fetcher = Fetcher(tmp_path / "downloads", str(tmp_path / "mirror"))
    fetch_layout_of(chosen, cel, fetcher)
    found = with_rma(chosen, cel, *paths(fetcher.manifest, "layout"))

    expected = pd.read_csv(root / "ref/rma_xda4.tsv.gz", sep="\t", index_col=0)
    expected = expected.loc[found.features, [f"Test{n}.CEL" for n in ("B2", "A1", "B1", "A2")]]
    np.testing.assert_allclose(found.matrix, expected.T, 0, 1e-9)
    assert (found.sample_table, found.scale) == (samples, "log2")
    assert "SG2_u34a.CEL.gz" in found.notes[-1]
    second = root / "cel_xda/TestA1.CEL"
    assert found.inputs["TestA1.CEL"] == sha256_of(second)
    np.testing.assert_allclose(summarise(second, found.frozen), found.matrix[1], 0, 0.005)
