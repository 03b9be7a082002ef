"""A table that cannot be read safely stops with the file, the place and the mend."""

import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

from invarix.errors import InputError
from invarix.io import compressed as content
from invarix.io import table
from invarix.io.matrix import read_matrix

FAULTS = {
    "word": ("g,a,b\nx,1,2\n\ny,3,high\n", "line 4 ('y'), column 'b': 'high' is not a number"),
    "word in a row": ("s,x,y\na,1,2\nb,3,n.d.\n", "line 3 ('b'), column 'y': 'n.d.' is not"),
    "infinity": ("g,a,b\nx,1,-Inf\n", "logarithm of zero"),
    "overflow": ("g,a,b\nx,1,1e999\n", "'1e999' is not a number"),
    "comma or thousands": ("g\ta\tb\nx\t1,234\t5\n", "'1,234' may mean 1234"),
    "point or thousands": ("g;a;b\nx;1.234;5\ny;12.500;17\nz;3;4\n", 'Set `decimal: ","`'),
    "stray comma": ("g\ta\tb\nx\t7.5\t7,123\n", "'7,123' may mean"),
    "mixed marks": ("g;a;b\nx;7,5;7.25\n", "decimal mark of this file is ','"),
    "short row": ("g,a,b,c\nx,1,2,3\ny,4,5\nz,6,7,8\n", "line 3: 'y' has 3 cells where 4"),
    "long row": ("g,a,b\nx,1,2\ny,4,5,6,7\nz,6,7\n", "line 3: 'y' has 5 cells"),
    "one long row": ("g,a,b\nx,1,2\ny,4,5,6\nz,6,7\n", "line 3: 'y' has 4 cells"),
    "rows that even out": ("g,a,b\nw,1,2\nx,1\ny,4,5,6\nz,6,7\nv,1,2\n", "line 3: 'x' has 2"),
    "missing sample": ("g,a,c\nx,1,2\n", "has no sample 'b', which the sample sheet lists"),
    "renamed by R": ("g,a,X.b\nx,1,2\n", "It has 'X.b' where the sheet has 'b'"),
    "repeated sample": ("g,a,b,a\nx,1,2,3\n", "'a' appears more than once"),
    "repeated sample row": ("s,x\na,1\nb,2\na,3\n", "'a' appears more than once"),
    "empty sample": ("g,a,b\nx,1,NA\ny,2,\n", "sample 'b' has no values"),
    "both ways": ("g,a,b\na,1,2\nb,3,4\n", "orientation is unknown"),
    "header only": ("g,a,b\n", "no values below its header"),
    "nothing": ("\n\n", "is empty"),
    "binary": ("\0\1\2", "is not a table"),
    "cut GCT": ("#1.2\n3\t2\nName\tDescription\ta\tb\nx\t\t1\t2\n", "line 2: declares 3 features"),
}


@pytest.mark.parametrize(("text", "expected"), FAULTS.values(), ids=FAULTS)
def test_fault_is_named(tmp_path, text, expected):
    (path := tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError) as caught:
        read_matrix(path, ["a", "b"])
    assert str(caught.value).startswith(str(path)) and expected in str(caught.value)


def test_new_samples_need_a_header(tmp_path):
    (path := tmp_path / "bare.csv").write_text("x,1.5\ny,2.5\nz,3.5\n")
    with pytest.raises(InputError, match="has no header"):
        read_matrix(path, feature_ids=["x", "y"])


@pytest.mark.parametrize("units", ["-,-", "name,TPM"])
def test_units_never_become_the_name_of_a_lone_sample(tmp_path, units):
    (path := tmp_path / "one.csv").write_text(f"gene,a\n{units}\nx,1.5\ny,2.5\n")
    with pytest.raises(InputError, match=r"line 2 .* column 'a'"):
        read_matrix(path, feature_ids=["x", "y"])


def test_values_are_not_taken_for_sample_ids(tmp_path):
    (path := tmp_path / "bare.csv").write_text("x,y,z\n1.5,2.5,3.5\n4.5,5.5,6.5\n")
    with pytest.raises(InputError, match="holds no ids"):
        read_matrix(path, feature_ids=["y", "z"])


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "csv.zip", "xlsx", "parquet"])
def test_cut_file(tmp_path, suffix):
    frame, path = pd.DataFrame({"a": range(500)}), tmp_path / f"cut.{suffix}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(suffix, frame.to_csv)(path)
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match="again"):
        read_matrix(path)


def test_absent_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_matrix(tmp_path / "absent.csv")


def test_two_worksheets_of_numbers_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as writer:
        for name, value in (("raw", 100), ("logged", 6.6)):
            pd.DataFrame({"a": value, "b": value}, ["x", "y"]).to_excel(writer, sheet_name=name)
    with pytest.raises(InputError, match=r"\(raw, logged\). Name one with `worksheet`"):
        read_matrix(path)
    assert read_matrix(path, worksheet="logged").matrix[0, 0] == 6.6


def test_decompression_bombs(tmp_path, monkeypatch):
    monkeypatch.setattr(content, "ALWAYS_ALLOWED_BYTES", 1 << 20)
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0" * (8 << 20)))
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b"0" * (8 << 20))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="limit of 200 times"):
            read_matrix(path)


def test_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as stream:
        stream.truncate(content.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 4 GiB"):
        read_matrix(tmp_path / "huge.csv")


@pytest.mark.parametrize("unit", [b"\n", b"1,"])
def test_too_many_rows_or_columns(tmp_path, unit):
    (tmp_path / "long.csv").write_bytes(unit * (table.MAX_ROWS + 5))
    with pytest.raises(InputError, match="over the limit"):
        read_matrix(tmp_path / "long.csv")


def test_stray_cell_in_the_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "gene", 1
    book.save(tmp_path / "corner.xlsx")
    with pytest.raises(InputError, match="over the limit"):
        read_matrix(tmp_path / "corner.xlsx")
