"""Sample sheets as other programs write them, and how their ids find the samples."""

import pandas as pd
import pytest

from exported_cohort import FLAT, LABELS, SAMPLES, SHEET, VALUES, assert_whole, loader, text
from invarix.errors import InputError
from invarix.sources.own_tables import labels_for


@pytest.fixture
def load(tmp_path):
    return loader(tmp_path)


@pytest.mark.parametrize(
    ("in_sheet", "in_table"),
    [
        ("{}-a", "X{}.a"),
        ("ctrl {} (b)", "ctrl.{}..b."),
        ("{:03}", "{}"),
        ("{}", "X{}"),
        ("{}.0", "{}"),
        ("S{}", "S{:03}"),
        ("ZNF10{}", "ZNF10{}_L001"),
        ("S{}", "S{}_count"),
        ("S{}", "GSM10{0}_S{0}.CEL.gz"),
        ("S{}", "star/S{}Aligned.sortedByCoord.out.bam"),
        ("TCGA-AB-{:04}", "TCGA.AB.{:04}.01A.11R"),
        ("TCGA-AB-{:04}-01A", "TCGA-AB-{:04}-01"),
    ],
)
def test_ids_match_where_only_one_reading_fits(load, in_sheet, in_table):
    ours, theirs = ([form.format(n) for n in range(1, 13)] for form in (in_sheet, in_table))
    sheet = pd.DataFrame({"no": range(21, 33), "name": ours, "label": LABELS})
    table = VALUES.set_axis(theirs, axis=1).iloc[:, ::-1]
    for form in (table.to_csv(), table.T.to_csv())[: 1 if "ZNF" in in_sheet else 2]:
        assert_whole(dataset := load(form, sheet), ours)
        assert f"'{theirs[0]}' to '{ours[0]}'" in " ".join(dataset.notes)


def test_row_numbers_are_no_sample_ids(load):
    sheet = pd.DataFrame(
        {"no": range(1, 13), "name": [f"{n}-a" for n in range(12)], "label": LABELS}
    )
    table = VALUES.set_axis([f"X{n}.a" for n in range(12)], axis=1).reset_index()
    assert_whole(load(table.to_csv(), sheet), list(sheet["name"]))
    numbers = list(map(str, range(1, 13)))
    assert_whole(
        load(FLAT.set_axis(["gene", *numbers], axis=1).to_csv(), SHEET.assign(sample=numbers)),
        numbers,
    )
    resorted = sheet.drop(columns="name").set_axis(range(12, 0, -1)).to_csv()
    with pytest.raises(InputError, match="'row names', 'no' all match"):
        load(VALUES.set_axis(range(1, 13), axis=1).to_csv(), resorted)


def test_a_merged_cell_labels_all_its_rows(load, tmp_path):
    SHEET.sort_values("label").set_index(["label", "sample"]).assign(age=1).to_excel(
        tmp_path / "s.xlsx"
    )
    dataset = load(samples=str(tmp_path / "s.xlsx"))
    assert dict(zip(dataset.samples, dataset.labels, strict=True)) == dict(SHEET.to_numpy())


def test_ids_that_fit_in_two_ways_are_not_guessed(load):
    barcodes = [f"TCGA-AB-{n:04}-01A" for n in range(11)] + ["TCGA-AB-0000-11A"]
    sheet = pd.DataFrame({"patient": [b[:12] for b in barcodes[:11]], "label": LABELS[:11]})
    with pytest.raises(InputError, match="0000-01A', 'TCGA-AB-0000-11A' where the sheet has"):
        load(VALUES.set_axis(barcodes, axis=1).to_csv(), sheet)
    with pytest.raises(InputError, match="has no sample 'S1'"):
        load(FLAT.rename(columns={"S1": "S1_b"}))


MORE = pd.concat([SHEET, pd.DataFrame({"sample": ["T1", "T2"], "label": ["ill", "rare"]})])
SDRF = pd.concat([SHEET.assign(a="P-1", b="P-2", file=f"R{n}") for n in (1, 2)])
SHEETS = {
    "more samples": (MORE, {}),
    "more samples, excluded": (MORE, {"exclude": ["T1", "T2"]}),
    "SDRF": (text(SDRF, header=["Source Name", "label", "Term REF", "Term REF", "Scan Name"]), {}),
    "a row for each assay": (
        pd.concat([SHEET.assign(assay="dna", label="none"), SHEET.assign(assay="rna")]),
        {"where": {"assay": "rna"}},
    ),
    "cBioPortal": ("#Sample Id\tLabel\n#Id\tKind\n#STRING\tSTRING\n#1\t1\n" + text(SHEET), {}),
    "a column for each sample": (SHEET.assign(age=50).T.to_csv(header=False), {}),
    "Illumina": ("[Data]\n" + text(SHEET) + "[Cloud]\n" + text(SHEET.assign(label="x")), {}),
    "SDRF's brackets": (
        text(SHEET.assign(b=LABELS), header=["id", "Characteristics [x]", "Factor Value[x]"]),
        {"label": "x"},
    ),
    "packed": (SHEET.assign(label=[f"{label}; sex: F" for label in LABELS]), {}),
    "packed with =": (
        SHEET.assign(label=[f"label={v};sex=F" for v in LABELS]).rename(columns={"label": "x"}),
        {},
    ),
    "packed under another name": (
        SHEET[["sample"]].assign(about=[f"age: {n}, label: {v}" for n, v in enumerate(LABELS)]),
        {},
    ),
}


@pytest.mark.parametrize("form", SHEETS)
def test_sheets(load, form):
    sheet, settings = SHEETS[form]
    assert_whole(dataset := load(sheet=sheet, **settings))
    assert dataset.labels == LABELS


def test_a_label_of_several_facts_is_refused(load):
    with pytest.raises(InputError, match="`label:` to one of 'state', 'sex'"):
        load(sheet=SHEET.assign(label=[f"state: {label}; sex: F" for label in LABELS]))


@pytest.mark.parametrize(
    "blank",
    [
        "[Not Available]",
        "[Not Applicable]",
        "[Discrepancy]",
        "'--",
        "Not Reported",
        "missing",
        "missing: not collected",
        "#DIV/0!",
    ],
)
def test_placeholders_are_left_out(load, blank):
    assert load(sheet=SHEET.assign(label=[blank] * 2 + LABELS[2:])).samples == SAMPLES[2:]


def test_labels_for_some_samples(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("id,state\n1-a,ill\n2-a,not reported\n9-a,well\n")
    assert labels_for(["X2.a", "X1.a", "X3.a"], path, "state")[0] == [None, "ill", None]
