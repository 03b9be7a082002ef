"""The compiled pass gives exactly what Python's `float` gives, or declines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invarix.errors import InputError
from invarix.formats import numbers
from invarix.formats.matrix import read_matrix
from invarix.formats.number_scan import scan_rows


def scan(cells):
    text = np.frombuffer(("id\t" + "\t".join(cells) + "\n").encode(), np.uint8)
    values = np.empty((1, len(cells)))
    places = np.arange(-1, len(cells))
    return values[0] if scan_rows(text, ord("\t"), ord("."), places, values) else None


def test_numbers_are_correctly_rounded():
    random = np.random.default_rng(0)
    drawn = random.choice([-1, 1], 50_000) * 10 ** random.uniform(-4, 8, 50_000)
    lengths = random.integers(2, 16, 50_000)
    cells = [f"{x:.17f}"[:length] for x, length in zip(drawn, lengths, strict=True)]
    np.testing.assert_array_equal(scan(cells), list(map(float, cells)))


@settings(max_examples=600, deadline=None, derandomize=True)
@given(st.lists(st.text("0199.-NAe ", max_size=22), min_size=1, max_size=2))
def test_other_cells_are_declined(cells):
    if (values := scan(cells)) is not None:
        expected = [np.nan if cell in ("", "NA") else float(cell) for cell in cells]
        np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("last", ["2.5", "NA", "", "25e-1", "0.1234567890123456789012"])
def test_a_table_reads_the_same_with_it(tmp_path, monkeypatch, last):
    path = tmp_path / "matrix.csv"
    path.write_text(f"gene,symbol,a,b,c\ng1,TP53,1.25,-3,7\ng2,MYC,4,0.5,{last}\n")
    expected = read_matrix(path, ["c", "a"]).values
    monkeypatch.setattr(numbers, "_COMPILED_FROM_BYTES", 0)
    np.testing.assert_array_equal(read_matrix(path, ["c", "a"]).values, expected)


def test_a_short_row_is_still_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(numbers, "_COMPILED_FROM_BYTES", 0)
    path = tmp_path / "matrix.csv"
    path.write_text("gene,a,b\ng1,1,2\ng2,3\ng3,4,5\n")
    with pytest.raises(InputError, match="line 3"):
        read_matrix(path, ["a", "b"])
