"""A cell gives exactly what Python's `float` gives, or is refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invarix.errors import InputError
from invarix.io.numbers import read_numbers
from invarix.io.table import split_text


def parse(cells, decimal="."):
    text = "".join(f"g\t{cell}\n" for cell in cells).replace(".", decimal)
    return read_numbers(split_text("t", text.encode()), ["", "a"], [1], cells, decimal)[0]


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("longest", [8, 20])
def test_numbers_are_correctly_rounded(decimal, longest):
    random = np.random.default_rng(0)
    numbers = random.choice([-1, 1], 80_000) * 10 ** random.uniform(-4, 8, 80_000)
    lengths = random.integers(2, longest + 1, 80_000)
    cells = [f"{x:.17f}"[:length].rstrip(".") for x, length in zip(numbers, lengths, strict=True)]
    np.testing.assert_array_equal(parse(cells, decimal), list(map(float, cells)))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.text("0159.-", max_size=9), min_size=1, max_size=3))
def test_malformed_cells_are_refused(cells):
    try:
        expected = [float(cell or "nan") for cell in cells]
    except ValueError:
        with pytest.raises(InputError):
            parse(cells)
    else:
        np.testing.assert_array_equal(parse(cells), expected)
