import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from affy_files import SIDE, text_cdf, write_tar
from invarix.errors import InputError
from invarix.io.affymetrix import chip_layout
from invarix.io.affymetrix.cel import Cel
from invarix.io.affymetrix.chip_layout import check_layout, read_layout
from invarix.io.affymetrix.chips import Chip


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(chip_layout, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "Toy.CDF").write_bytes(text_cdf({"b": [5, 41], "a": [7]}))
    return tmp_path / "Toy.CDF"


def as_sets(layout):
    parts = np.split(layout.cells, np.cumsum(layout.sizes)[:-1])
    return {name: sorted(part) for name, part in zip(layout.probe_sets, parts, strict=True)}


def test_hu6800_cdf_agrees_with_makecdfenv(shared_data):
    ours = read_layout(shared_data / "affy/hu6800/Hu6800.CDF.gz")
    assert len(ours.probe_sets) == 7129
    assert as_sets(ours) == as_sets(read_layout(shared_data / "affy/hu6800/hu6800cdf.BUILT.rda"))


def test_package_and_gzip_give_the_same_layout(shared_data, tmp_path):
    folder = shared_data / "affy/test3/layout"
    members = {"test3cdf/data/test3cdf.rda": (folder / "test3cdf.BUILT.rda").read_bytes()}
    package = write_tar(tmp_path / "p.tar.gz", {"test3cdf/DESCRIPTION": b"", **members}, "w:gz")
    (tmp_path / "zipped").write_bytes(gzip.compress((folder / "xda/Test3.CDF").read_bytes()))
    expected = as_sets(read_layout(folder / "text/Test3.CDF"))
    assert as_sets(read_layout(package)) == as_sets(read_layout(tmp_path / "zipped")) == expected


def test_cache_goes_by_content(toy, monkeypatch):
    assert as_sets(read_layout(toy)) == {"a": [7], "b": [5, 41]}
    moved = toy.with_name("moved.CDF")
    moved.write_bytes(toy.read_bytes())
    toy.write_bytes(text_cdf({"b": [5, 41], "a": [8]}))
    assert as_sets(read_layout(toy))["a"] == [8]
    monkeypatch.delattr(chip_layout, "_convert")
    assert as_sets(read_layout(moved))["a"] == [7]
    assert read_layout(moved).path == moved


def test_damaged_cache_is_renewed(toy, cache):
    expected = as_sets(read_layout(toy))
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    changed = [whole[:at] + b"\1" + whole[at + 1 :] for at in range(0, len(whole), 3)]
    for damaged in [b"", whole[:200], whole[:-1], *changed]:
        entry.write_bytes(damaged)
        assert as_sets(read_layout(toy)) == expected


def test_unwritable_cache_is_no_obstacle(toy, cache):
    cache.write_text("a file where the folder should be")
    assert read_layout(toy).probe_sets == ["a", "b"]


@pytest.mark.parametrize("name", ["text/Test3.CDF", "xda/Test3.CDF", "test3cdf.BUILT.rda"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_cut_layout_is_refused(shared_data, tmp_path, name, share):
    whole = (shared_data / "affy/test3/layout" / name).read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="cut"):
        read_layout(tmp_path / "cut")


def test_cell_outside_the_chip_is_refused(toy):
    toy.write_bytes(text_cdf({"a": [SIDE**2]}))
    with pytest.raises(InputError, match="outside the chip"):
        read_layout(toy)


@pytest.mark.parametrize(
    ("chip", "own_name", "file_name", "accepted"),
    [
        ("HG_U95Av2", "hgu95av2hsentrezgcdf", "layout.rda", True),
        ("HG_U95A", "hgu95av2hsentrezgcdf", "layout.rda", False),
        ("HG_U95A", "hgu95av2cdf", "HG_U95A.rda", False),
        ("HG_U95Av2", "", "HG_U95A.CDF", False),
        ("HG-U133A", "", "HG-U133A (1).cdf", True),
        ("HG-U133A", "", "GPL1_HGU133A_Hs_ENTREZG.cdf.gz", True),
        ("HG-U133A", "", "HG-U133A_2.cdf", False),
        ("HG-U133A", "", "HG-U133B.cdf", False),
        ("HG-U133A", "", "HT_HG-U133A.cdf", False),
        ("HG-U133A", "", "layout.cdf", False),
        ("HG-U133A", "mine", "HG-U133A-mine.cdf", True),
        ("HG-U133_Plus_2", "hgu133plus2cdf", "a.tar.gz", True),
        ("Hu6800", "3101_a03", "layout.cdf", True),
        ("HuGene-1_0-st-v1", "", "HuGene-1_0-st-v1.r3.cdf", True),
        ("HuGene-1_0-st-v1", "hugene10sthsentrezgcdf", "a.rda", True),
    ],
)
def test_names_tell_chips_of_one_size_apart(toy, chip, own_name, file_name, accepted):
    layout = replace(read_layout(toy), own_name=own_name, path=Path(file_name))
    cel = Cel("a.CEL", Chip(chip, SIDE, SIDE), np.zeros(SIDE**2))
    if accepted:
        check_layout(layout, cel)
    else:
        with pytest.raises(InputError, match=f"{file_name}.*a.CEL is an array of {chip}"):
            check_layout(layout, cel)


def test_trailing_spaces_and_windows_line_ends(toy):
    toy.write_bytes(toy.read_bytes().replace(b"\n", b"  \r\n"))
    assert as_sets(read_layout(toy)) == {"a": [7], "b": [5, 41]}
