import random

import numpy as np
import pandas as pd
import pytest

from invarix.tsv import read_tsv, write_tsv


def as_others_read_it(value, tmp_path):
    write_tsv(tmp_path / "t.tsv", ["id", "value"], [[1, value]])
    return pd.read_csv(tmp_path / "t.tsv", sep="\t", dtype=str, na_filter=False)["value"][0]


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =1", "\t=1", "-cmd|x!A0"])
def test_formulas_become_text(text, tmp_path):
    assert as_others_read_it(text, tmp_path) == f"'{text}"


@pytest.mark.parametrize("text", ["ER+", "-", "+", "-/-", "-1", "+1.5e3", "001", 'a "b"\tc', "'x"])
def test_ordinary_labels_are_untouched(text, tmp_path):
    assert as_others_read_it(text, tmp_path) == text


@pytest.mark.parametrize(
    ("value", "cell"),
    [(-1 / 3, "-0.3333333333333333"), (np.float64(-1e-9), "-1e-09"), (np.nan, ""), (None, "")],
)
def test_numbers(value, cell, tmp_path):
    assert as_others_read_it(value, tmp_path) == cell


def test_any_text_is_read_back_as_it_was(tmp_path):
    chance = random.Random(0)
    texts = [
        "".join(chance.choices("'\"=+-@ \t\n1aé/", k=chance.randint(0, 5))) for _ in range(5000)
    ]
    write_tsv(tmp_path / "t.tsv", ["=name"], [[text] for text in texts])
    assert [row["=name"] for row in read_tsv(tmp_path / "t.tsv")] == texts
