import io

import pandas as pd
import pytest

from invarix.errors import InputError
from invarix.io.sample_sheet import read_sample_sheet

SHEET = {
    "id": ["001", "NA", "1E5"],
    "diagnosis": ["tumour, grade 2", "état normal", "NA"],
    "note": ["", "a; b", ""],
}
FRAME = pd.DataFrame(SHEET)
CSV = FRAME.to_csv(index=False)


def workbook():
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        pd.DataFrame({"a": [1], "b": [2]}).to_excel(writer, sheet_name="Other")
        FRAME.to_excel(writer, sheet_name="Samples", index=False, startrow=2, startcol=1)
        writer.sheets["Samples"]["A1"] = "Our samples"
    return content.getvalue()


FORMS = {
    "csv": CSV.encode(),
    "semicolons": FRAME.to_csv(index=False, sep=";").encode("cp1252"),
    "unicode text": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "short rows": CSV.replace(",\n", "\r\n").encode("utf-8-sig"),
    "titles": f"Samples of the study\nMade by,the lab\n\n{CSV}".encode(),
    "empty rows": CSV.replace("\n", "\n,,\n\n").encode(),
    "comments": f"# one, two, three\n{CSV}# checked\nSee the protocol for details\n".encode(),
    "commented header": f"#{CSV}".encode(),
    "xlsx": workbook(),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_cells_are_kept_as_typed(tmp_path, form):
    (path := tmp_path / "sheet").write_bytes(FORMS[form])
    assert read_sample_sheet(path, expected=["Diagnosis"]) == SHEET


@pytest.mark.parametrize("header", ['"label"', '""\t"label"'])
def test_row_names_from_r(tmp_path, header):
    (path := tmp_path / "sheet.tsv").write_text(f'{header}\n"a"\t"x"\n"b"\t"y"\n')
    expected = {"row names": ["a", "b"], "label": ["x", "y"]}
    assert read_sample_sheet(path) == read_sample_sheet(path, expected=["label"]) == expected


def test_stray_quotes_swallow_no_row(tmp_path):
    (path := tmp_path / "sheet.tsv").write_text('id\tnote\na\t"cut\nb\tok\nc\tneedle 2"\n')
    assert read_sample_sheet(path) == {"id": ["a", "b", "c"], "note": ['"cut', "ok", 'needle 2"']}


@pytest.mark.parametrize("labels", ["1 0 1", "2 1 2", "B A B", "1\n0\n1"])
def test_cls_labels(tmp_path, labels):
    (path := tmp_path / "classes.cls").write_text(f"3 2 1\n#A B\n{labels}\n")
    assert read_sample_sheet(path) == {"label": ["B", "A", "B"]}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("s.csv", "id,label\na,x\nb,y,z\nc,x\n", "line 3: has 3 cells"),
        ("s.csv", "id,label,label\na,x,y\n", "two columns are named 'label'"),
        ("s.csv", "id,label\n", "no samples"),
        ("s.cls", "3 2 1\n# A B\n0 1\n", "declares 3 samples"),
        ("s.cls", "#numeric\n#dose\n0.5 1\n", "line 1"),
    ],
)
def test_fault_is_named(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=expected):
        read_sample_sheet(tmp_path / name)
