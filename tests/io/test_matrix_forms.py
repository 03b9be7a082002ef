"""One table, saved in the ways that people save it, always gives the same matrix."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import subprocess
import sys
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invarix.io.matrix import read_matrix

SAMPLES = ["001", "NA", "1E5", "Müller 4"]
GENES = ["TP53", "NaN", "007", "HLA-A", "null"]
VALUES = np.array(
    [
        [1.5, 2034.25, -3.0, 0.0, 12.125],
        [7.0, 8.5, np.nan, 1e-7, 99.0],
        [5.25, 6.0, 7.75, 8.0, 1234567.5],
        [0.5, 0.25, 3.0, 4.0, 5.0],
    ]
)
FRAME = pd.DataFrame(VALUES, pd.Index(SAMPLES, name="sample"), pd.Index(GENES, name="gene"))


def as_text(frame, encoding="utf-8", above="", below="", **options):
    return (above + frame.to_csv(**options) + below).encode(encoding)


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
        archive.writestr("__MACOSX/._table.csv", "junk")
    return packed.getvalue()


def workbook(frame, **options):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        pd.DataFrame({"note": ["Read me"]}).to_excel(writer, sheet_name="About", index=False)
        frame.to_excel(writer, sheet_name="Data", **options)
    return content.getvalue()


def annotated(frame):
    frame = frame.copy()
    frame.insert(0, "Description", 'kinase; 5" end,\nsecond line')
    frame.insert(1, "Entrez_Gene_Id", range(100, 100 + len(frame)))
    frame.insert(4, "flag", "P")
    return frame.assign(remark="fine")


FORMS = {
    "csv": as_text,
    "tsv": lambda f: as_text(f, sep="\t", na_rep="NA"),
    "spaces": lambda f: as_text(f, sep=" ", na_rep="NA"),
    "decimal commas": lambda f: as_text(f, sep=";", decimal=",", na_rep="#N/A"),
    "quoted decimal commas": lambda f: as_text(f, decimal=","),
    "thousands": lambda f: as_text(f, sep="\t", float_format="{:,}".format),
    "all quoted": lambda f: as_text(f, quoting=csv.QUOTE_ALL),
    "R": lambda f: as_text(f, sep="\t", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "R csv2": lambda f: as_text(f, sep=";", decimal=",", index_label=False),
    "unnamed corner": lambda f: as_text(f.rename_axis(index=None)),
    "row numbers": lambda f: as_text(f.reset_index()),
    "R row numbers": lambda f: as_text(f.reset_index().rename(lambda i: i + 1), index_label=False),
    "ids last": lambda f: as_text(f.assign(**{f.index.name: f.index}), index=False),
    "bom": lambda f: as_text(f, "utf-8-sig", lineterminator="\r\n"),
    "utf-16": lambda f: as_text(f, "utf-16", sep="\t"),
    "windows-1252": lambda f: as_text(f, "cp1252"),
    "decomposed accents": lambda f: unicodedata.normalize("NFD", f.to_csv()).encode(),
    "old mac": lambda f: as_text(f, lineterminator="\r"),
    "titles": lambda f: as_text(f, above="Table S1,,,,\nExported by the lab, 2024\n,,,,\n"),
    "comments": lambda f: as_text(f, sep="\t", above="# made with: a, b, c\n#v2\n"),
    "separator hint": lambda f: as_text(f, sep=";", above="sep=;\n"),
    "footnote": lambda f: as_text(f, below=",,,,\n\nValues are from run two,,,,\n"),
    "trailing separators": lambda f: as_text(f).replace(b"\n", b",,\n"),
    "padded cells": lambda f: as_text(f).replace(b",", b" , "),
    "annotations": lambda f: as_text(annotated(f)),
    "gzip": lambda f: gzip.compress(as_text(f)),
    "bzip2": lambda f: bz2.compress(as_text(f)),
    "xz": lambda f: lzma.compress(as_text(f)),
    "zip": lambda f: zipped(as_text(f)),
    "xlsx": workbook,
    "xlsx with margins": lambda f: workbook(f, startrow=3, startcol=2),
    "parquet": lambda f: f.to_parquet(),
    "parquet without index": lambda f: f.reset_index().to_parquet(index=False),
    "parquet with unnamed index": lambda f: f.rename_axis(index=None).to_parquet(),
}


@pytest.mark.parametrize("known", [{"sample_ids": SAMPLES}, {"feature_ids": GENES[:2]}], ids=list)
@pytest.mark.parametrize("frame", [FRAME.T, FRAME], ids=["genes in rows", "samples in rows"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_matrix(tmp_path, form, frame, known):
    (path := tmp_path / "table").write_bytes(FORMS[form](frame))
    matrix = read_matrix(path, **known)
    assert (matrix.samples, matrix.features) == (SAMPLES, GENES)
    np.testing.assert_array_equal(matrix.matrix, VALUES)


@pytest.mark.parametrize("frame", [FRAME[:1].T, FRAME[:1]], ids=["column", "row"])
@pytest.mark.parametrize(
    "form", ["csv", "R", "R csv2", "titles", "xlsx", "unnamed corner", "ids last"]
)
def test_one_sample(tmp_path, form, frame):
    (path := tmp_path / "table").write_bytes(FORMS[form](frame))
    matrix = read_matrix(path, feature_ids=GENES[:2])
    assert (matrix.samples, matrix.features) == (["001"], GENES)
    np.testing.assert_array_equal(matrix.matrix, VALUES[:1])


def read(tmp_path, text, *ids, **options):
    (path := tmp_path / "table.txt").write_text(text)
    return read_matrix(path, *ids, **options)


def test_the_sheet_chooses_and_orders_the_samples(tmp_path):
    matrix = read(tmp_path, "gene,a,b,c\ng,1,failed,3\nh,4,5,6\ni,7,8,9\n", ["c", "a"])
    assert matrix.matrix.tolist() == [[3, 6, 9], [1, 4, 7]]
    assert "'b'" in matrix.notes[0]


def test_a_row_of_classes_below_the_header_is_named_and_left_out(tmp_path):
    matrix = read(tmp_path, "gene,a,b,c\nstage,I,II,IV\ng,1,2,3\nh,4,5,6\n")
    assert (matrix.samples, matrix.features) == (["a", "b", "c"], ["g", "h"])
    assert "'stage'" in matrix.notes[0]


@pytest.mark.parametrize("corner", ["gene", "", "reporter"])
def test_one_sample_whose_first_value_is_missing(tmp_path, corner):
    matrix = read(tmp_path, f"{corner},a\ng,NA\nh,2\ni,3\n", feature_ids=["h"])
    assert (matrix.samples, matrix.features) == (["a"], ["g", "h", "i"])


def test_numbered_samples_and_numbered_genes(tmp_path):
    across = read(tmp_path, "id,1,2\n1,5,6\n2,7,8\n3,9,10\n", ["1", "2"])
    down = read(tmp_path, "id,1,2,3\n1,5,7,9\n2,6,8,10\n", ["1", "2"])
    assert across.matrix.tolist() == down.matrix.tolist() == [[5, 7, 9], [6, 8, 10]]


def test_short_header_when_the_last_sample_is_mostly_missing(tmp_path):
    rows = "".join(f"g{i},{i},{7 if i == 1 else ''}\n" for i in range(40))
    matrix = read(tmp_path, "a,b\n" + rows, ["a", "b"])
    assert matrix.matrix[:, 1].tolist() == [1, 7]


def test_repeated_ids_are_averaged_within_each_sample(tmp_path):
    matrix = read(tmp_path, "id,symbol,a,b\ng,G,1,NA\nh,H,5,6\ng,G,3,8\n")
    assert (matrix.features, matrix.symbols) == (["g", "h"], ["G", "H"])
    assert matrix.matrix.tolist() == [[2, 5], [8, 6]]
    assert "'g'" in matrix.notes[0]


@pytest.mark.parametrize("date", ["1-Mar", "02-Sep", "Mar-01", "1. Mrz", "3/1/2024", "45352"])
def test_dates_are_named_and_never_merged(tmp_path, date):
    matrix = read(tmp_path, f"gene,a\nTP53,1\n{date},2\n{date},4\nMARCH2,5\nSEPT9,6\n")
    assert matrix.features[1:3] == [date, f"{date} (2)"]
    assert matrix.matrix.tolist() == [[1, 2, 4, 5, 6]]
    assert len(matrix.notes) == 1 and f"ids '{date}' look like gene symbols" in matrix.notes[0]


def test_date_cells_of_a_workbook(tmp_path):
    book, date = openpyxl.Workbook(), datetime.datetime(2024, 3, 1)
    for row in (["gene", 101, 102], ["TP53", 1.234, 5], [date, 2, 3], [date, 4, 5]):
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    matrix = read_matrix(tmp_path / "table.xlsx", ["101", "102"])
    assert matrix.features == ["TP53", "2024-03-01", "2024-03-01 (2)"]
    assert matrix.matrix.tolist() == [[1.234, 2, 4], [5, 3, 5]]
    assert "dates" in matrix.notes[0]


def test_entrez_ids_are_not_dates(tmp_path):
    assert read(tmp_path, "entrez,a\n7157,1\n43847,2\n672,3\n").notes == []


@pytest.mark.parametrize(
    "summary", ["N_noFeature", "__no_feature", "Unassigned_Ambiguity", "Total"]
)
def test_summary_rows_are_no_genes(tmp_path, summary):
    matrix = read(tmp_path, f"gene\ta\tb\ng\t1\t2\n{summary}\t900\t800\n")
    assert matrix.features == ["g"] and summary in matrix.notes[0]


@pytest.mark.parametrize(("decimal", "expected"), [(".", 1234), (",", 1.234)])
def test_decimal_settles_an_ambiguous_number(tmp_path, decimal, expected):
    assert read(tmp_path, "g\ta\tb\nx\t1,234\t5\n", decimal=decimal).matrix[0, 0] == expected


def test_three_decimals_throughout_are_decimals(tmp_path):
    text = "g\ta\tb\tc\nx\t7.123\t8.000\t9.500\ny\t2.250\t0\t11.125\n"
    assert read(tmp_path, text).matrix[:, 0].tolist() == [7.123, 8, 9.5]


def test_gct_with_annotations_and_sample_fields(tmp_path):
    text = "#1.3\n2\t2\t1\t1\nid\trank\ta\tb\ndose\tna\t5\t6\ng\t1\t1.5\t2\nh\t2\t3\t4\n"
    assert read(tmp_path, text).matrix.tolist() == [[1.5, 3], [2, 4]]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    names=st.lists(st.text('ab ,;"é№', max_size=4), min_size=8, max_size=8),
    cells=st.one_of(
        st.lists(kind, min_size=15, max_size=15)
        for kind in (st.floats(allow_infinity=False), st.integers(0, 10**8), st.integers(0, 10**12))
    ),
    separator=st.sampled_from(",;\t"),
    flipped=st.booleans(),
)
def test_any_names_and_numbers_survive(tmp_path_factory, names, cells, separator, flipped):
    names = [f"n{name}{i}" for i, name in enumerate(names)]
    frame = pd.DataFrame(np.reshape(cells, (3, 5)), names[:3], names[3:]).assign(last=1)
    path = tmp_path_factory.getbasetemp() / "property.csv"
    (frame.T if flipped else frame).to_csv(path, sep=separator)
    matrix = read_matrix(path, names[:3])
    assert matrix.features == list(frame.columns)
    np.testing.assert_array_equal(matrix.matrix, frame.to_numpy(float))


@pytest.mark.parametrize("whole", [True, False])
def test_a_table_of_many_chunks_is_read_exactly(tmp_path, whole):
    values = np.exp(np.random.default_rng(0).uniform(-2, 18, (3000, 120)))
    frame = pd.DataFrame(values.astype(int) if whole else values).rename("g{}".format)
    frame = frame.add_prefix("s")
    for table in (frame, frame.T):
        table.to_csv(tmp_path / "large.csv")
        matrix = read_matrix(tmp_path / "large.csv", list(frame.columns))
        np.testing.assert_array_equal(matrix.matrix, frame.to_numpy().T)


@pytest.mark.workflow
def test_reading_loads_no_heavy_library(tmp_path):
    for form in ("tsv", "xlsx", "parquet"):
        (tmp_path / form).write_bytes(FORMS[form](FRAME.T))
    script = (
        "import sys; from invarix.io.matrix import read_matrix;"
        "[read_matrix(path) for path in sys.argv[1:]];"
        "print(*{'pandas', 'sklearn', 'numba', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "\n"
