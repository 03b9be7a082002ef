import gzip
from collections import Counter
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from affy_files import intensities, text_cel
from invarix.errors import InputError
from invarix.io.affymetrix import packed
from invarix.io.affymetrix.cel import read_cel
from invarix.io.affymetrix.cel_files import CelFile
from invarix.io.affymetrix.chips import Chip

VALUES = intensities(0)
TEXT = text_cel(VALUES)
LINE_13 = TEXT.split(b"\r\n")[12]


def read(content):
    return read_cel(CelFile("a.CEL", "a.CEL", lambda: content))


@pytest.mark.parametrize(
    ("study", "folders"),
    [("test3", ["cel_text", "cel_xda"]), ("hgfocus", ["cel"]), ("gse12654_u95av2", ["cel"])],
)
def test_cells_sum_as_in_r(shared_data, study, folders):
    root = shared_data / "affy" / study
    paths = {path.name: path for folder in folders for path in (root / folder).iterdir()}
    for check in pd.read_csv(root / "ref/array_checks.tsv", sep="\t").itertuples():
        cells = read(paths[check.array].read_bytes()).intensities
        assert len(cells) == check.n_cells
        assert cells.sum(dtype=float) == pytest.approx(check.sum_all_cells, rel=1e-13)


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("odd/1521a99hpp_av06.CEL.gz", Chip("HG_U95A", 640, 640)),
        ("odd/CL2001032020AA.cel", Chip("HG_U95Av2", 640, 640)),  # gzipped, despite its name
        ("odd/SG2_u34a.CEL.gz", Chip("RG_U34A", 534, 534)),
        ("test3/cel_xda_outliers/Test3.CEL", Chip("Test3", 126, 126)),
        ("test3/cel_calvin/Test3-1-121502.CEL", Chip("Test3", 126, 126)),
    ],
)
def test_chip_is_read_from_the_content(shared_data, name, chip):
    assert read((shared_data / "affy" / name).read_bytes()).chip == chip


def test_real_garbled_file_is_refused_with_name_and_line(shared_data):
    message = r"GSM317653\.CEL\.gz, line 83796:.* line 94360:.* line 255404, line 337629\."
    with pytest.raises(InputError, match=message):
        read_cel(CelFile.on_disk(shared_data / "affy/odd/GSM317653.CEL.gz"))


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace(b"\r\n", b"\n"),
        TEXT.replace(b"\r\n", b"\r\r\n"),
        TEXT.replace(b"\t", b" "),
        b"\xef\xbb\xbf" + TEXT,
        TEXT.partition(b"\r\n\r\n[MASKS]")[0],
        gzip.compress(TEXT),
        gzip.compress(TEXT[:-100]) + gzip.compress(TEXT[-100:]),
    ],
    ids=["crlf", "lf", "crcrlf", "spaces", "bom", "no-last-newline", "gzip", "two-part-gzip"],
)
def test_text_is_read_exactly_however_it_was_saved(content):
    np.testing.assert_array_equal(read(content).intensities, VALUES)


def test_decimals_are_rounded_as_python_rounds_them():
    random = np.random.default_rng(1)
    texts = [f"{value:.{random.integers(10)}f}" for value in random.uniform(0, 65535, len(VALUES))]
    assert read(text_cel(texts)).intensities.tolist() == [float(text) for text in texts]


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"1\t0\t1.0\t25",
        b"1\t0\t5,0\t1,0\t25",
        b"1\t0\t5.0.1\t25",
        b"1\t0\t.\t1.0\t25",
        b"1\t0\tNaN\t1.0\t25",
        b"1\t0\t-5.0\t1.0\t25",
        b"1\t0.5\t1.0\t25",
        b"0\t0\t5.0\t1.0\t25",  # a cell seen before
        b"40\t0\t5.0\t1.0\t25",
        b"1\t40\t5.0\t1.0\t25",
    ],
)
def test_bad_line_is_named(line):
    with pytest.raises(InputError, match=r"a\.CEL, line 13:"):
        read(TEXT.replace(LINE_13, line))


def test_real_damage_that_spares_the_means_is_read_with_a_note(shared_data):
    """Two of this file's four damaged lines still show their cells. The other two are mended."""
    content = gzip.decompress((shared_data / "affy/odd/GSM317653.CEL.gz").read_bytes())
    legible = content.replace(b"84\xc40", b"84.0").replace(b"2m2.0", b"222.0")
    sound = read(legible.replace(b"\r\xaf", b"\r\n").replace(b"17.8c", b"17.8\t"))
    found = read(legible)
    np.testing.assert_array_equal(found.intensities, sound.intensities)
    assert found.intensities[[20 + 640 * 399, 325 + 640 * 527]].tolist() == [539.5, 91.0]
    assert "line 255404, line 337629" in found.note and not sound.note


def test_a_stray_byte_is_refused_or_changes_no_intensity():
    start, outcomes = TEXT.index(LINE_13), Counter()
    for at in range(start, start + len(LINE_13) + 2):
        for byte in set(range(256)) - set(b"0123456789. \t"):
            with suppress(InputError):
                found = read(TEXT[:at] + bytes([byte]) + TEXT[at + 1 :])
                np.testing.assert_array_equal(found.intensities, VALUES)
                outcomes[at - start] += bool(found.note)
    after_mean = len(b"\t".join(LINE_13.split(b"\t")[:3]))
    padding = [at for at in range(LINE_13.index(b"0")) if not LINE_13[at : at + 1].isdigit()]
    assert all(outcomes[at] > 230 for at in [*padding, *range(after_mean, len(LINE_13) + 2)])


def test_many_damaged_lines_are_refused():
    assert read(TEXT.replace(b"5\r\n", b"?\r\n", 10)).note.count("line") == 10
    with pytest.raises(InputError, match="more than 10 lines"):
        read(TEXT.replace(b"5\r\n", b"?\r\n", 11))


@pytest.mark.parametrize("kind", ["cel_text", "cel_xda", "cel_calvin"])
def test_damage_is_only_ever_an_input_error(shared_data, kind):
    content = min((shared_data / "affy/test3" / kind).iterdir()).read_bytes()
    random = np.random.default_rng(2)
    for whole in (content, gzip.compress(content, 1)):
        for length in (0, 5, 30, *random.integers(len(whole) // 3, size=20)):
            with pytest.raises(InputError, match=r"a\.CEL"):
                read(whole[:length])
    for _ in range(200):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(4000, size=3)] = random.integers(256, size=3)
        with suppress(InputError):
            assert len(read(damaged.tobytes()).intensities) == 126 * 126


def test_web_page_is_refused():
    with pytest.raises(InputError, match=r"not a CEL file.*html"):
        read(b"<html>Please try again</html>")


def test_size_limit_holds_inside_gzip(monkeypatch):
    monkeypatch.setattr(packed, "MAX_FILE_BYTES", len(TEXT) - 1)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(TEXT))
