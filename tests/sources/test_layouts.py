import hashlib

import pytest

from affy_files import write_tar
from invarix.errors import InputError
from invarix.io.affymetrix.chips import KNOWN_CHIPS, fetch_layout

FOLDER = "bioconductor.org/packages/3.22/data/annotation/src/contrib"


@pytest.fixture
def package(tmp_path):
    path = tmp_path / "mirror" / FOLDER / "hgu95av2cdf_2.18.0.tar.gz"
    return write_tar(path, {"hgu95av2cdf/data/hgu95av2cdf.rda": b"layout"}, "w:gz")


def fetch(name, tmp_path):
    return fetch_layout(name, tmp_path / "downloads", str(tmp_path / "mirror"))


def test_fetched_by_chip(package, tmp_path, monkeypatch):
    checksum = hashlib.md5(package.read_bytes()).hexdigest()
    monkeypatch.setitem(KNOWN_CHIPS, "hgu95av2", checksum)
    assert fetch("HG_U95Av2", tmp_path).read_bytes() == package.read_bytes()


def test_other_bytes_than_bioconductors_are_refused(package, tmp_path):
    with pytest.raises(InputError, match="checksum is not the expected md5:026bae2f"):
        fetch("HG_U95Av2", tmp_path)


def test_missing_layout_names_the_chip_and_the_mend(package, tmp_path):
    with pytest.raises(InputError, match=r"layout of HG_U95A\..*hgu95acdf_2.*`layout:`"):
        fetch("HG_U95A", tmp_path)
