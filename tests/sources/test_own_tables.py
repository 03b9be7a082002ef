"""From a user's files to a dataset."""

import numpy as np
import pandas as pd
import pytest

from invarix.errors import InputError
from invarix.io.matrix import read_matrix
from invarix.preprocess.normalise import Preprocessing
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

MATRIX = "gene,a,b,c,d\nTP53,100,200,300,450\nMYC,500,NA,700,800\nEGFR,9,10,11,12\n"
SHEET = "sample,label\na,x\nb,x\nc,y\nd,y\n"


def load_entry(entry):
    return load_dataset(DatasetSpec(**entry))


@pytest.fixture
def load(tmp_path):
    def load(matrix=MATRIX, sheet=SHEET, sheet_name="samples.csv", **settings):
        spec = {"name": "mine", "expression": str(tmp_path / "matrix.csv"), "scale": "linear"}
        (tmp_path / "matrix.csv").write_text(matrix)
        if sheet:
            (tmp_path / sheet_name).write_text(sheet)
            spec["samples"] = str(tmp_path / sheet_name)
        return load_entry(spec | settings)

    return load


@pytest.mark.parametrize(
    ("sheet", "settings"),
    [
        ("SAMPLE,label\nd,y\nc,y\nb,x\na,x\n", {}),
        ("no,label,chip\n1,y,d\n2,y,c\n3,x,b\n4,x,a\n", {}),
        ("sample,label,chip\np,y,d\nq,y,c\nr,x,b\ns,x,a\nTotal,,\n", {}),
        ("label\nd,y\nc,y\nb,x\na,x\n", {}),
        ("twin,label,chip\nc,y,d\nd,y,c\na,x,b\nb,x,a\n", {"sample_id": "Chip"}),
    ],
)
def test_the_id_column_is_found(load, sheet, settings):
    dataset = load(sheet=sheet, **settings)
    assert (dataset.samples, dataset.labels) == (list("dcba"), list("yyxx"))
    assert dataset.matrix[:, 0].tolist() == [450, 300, 200, 100]
    assert np.isnan(dataset.matrix[2, 1])
    assert sorted(dataset.inputs) == ["matrix.csv", "samples.csv"]


def test_labels_that_differ_in_case_or_spaces_are_one_class(load):
    dataset = load(sheet="sample,label\na,Tumour\nb, tumour \nc,no  disease\nd,No disease\n")
    assert dataset.codes[0] == dataset.codes[1] != dataset.codes[2] == dataset.codes[3]


def test_identical_samples_share_a_group(load):
    dataset = load("gene,a,b,c,d\ng,100,200,100,400\nh,NA,5,NA,7\n")
    a, b, c, d = dataset.sample_table["group"]
    assert a == c and len({a, b, d}) == 3


def test_averaged_ids_are_recorded(load):
    assert load(MATRIX + "MYC,1,2,3,4\n").reading == {"averaged": ["MYC"]}


def test_cls_labels_go_by_position(load):
    dataset = load(sheet="4 2 1\n# x y\n0 1 1 0\n", sheet_name="classes.cls")
    assert (dataset.samples, dataset.labels) == (list("abcd"), list("xyyx"))


@pytest.mark.parametrize("sheet", [None, "sample,sick\na,no\nb,no\nc,yes\nd,yes\n"])
def test_a_numeric_label_beside_the_genes_is_no_feature(load, sheet):
    matrix = "id,g,Sick,age,h\na,100,0,61,5\nb,200,0,55,6\nc,300,1,70,7\nd,400,1,48,8\n"
    dataset = load(matrix, sheet, label="sick")
    assert dataset.features == ["g", "h"] and dataset.codes.tolist() == [0, 0, 1, 1]


def test_a_gene_named_like_the_label_stays(load):
    assert "TP53" in load(sheet=SHEET.replace("label", "TP53"), label="TP53").features


def test_both_tables_in_one_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as writer:
        sheet = pd.DataFrame({"sample": list("abcd"), "label": list("xxyy")})
        sheet.to_excel(writer, sheet_name="Samples", index=False)
        values = pd.DataFrame([[1, 2, 3, 4], [5, 6, 7, 8]], ["g", "h"], list("abcd"))
        values.to_excel(writer, sheet_name="Values")
    spec = {"name": "mine", "expression": str(path), "samples": str(path), "scale": "counts"}
    assert load_entry(spec).matrix.T.tolist() == values.to_numpy().tolist()


def test_feature_counts_table_to_tpm(load):
    matrix = (
        "# Program:featureCounts v2.0.1; Command:featureCounts -a genes.gtf\n"
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\tbam/a.bam\tb.sorted.bam\tc.bam\td.bam\n"
        "g\t1;1\t5;90\t50;99\t+;+\t1000\t100\t300\t10\t7\n"
        "h\t2\t7\t70\t-\t3000\t900\t900\t0\t21\n"
    )
    dataset = load(matrix, scale="counts", normalise="tpm", transform="none")
    tpm = Preprocessing.of(dataset).apply(dataset.matrix)
    np.testing.assert_allclose(tpm / 1e6, [[0.25, 0.75], [0.5, 0.5], [1, 0], [0.5, 0.5]])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"sheet": SHEET.replace("d,y", "e,y")},
            r"matrix.csv: has no sample 'e'.* take that row out",
        ),
        ({"sheet": SHEET + "a,y\n"}, r"samples.csv, column 'sample': the sample id 'a' appears"),
        ({"sheet": SHEET + ",y\n"}, r"samples.csv, column 'sample'.* has no sample id"),
        ({"sheet": SHEET.replace(",y", ",x")}, r"samples.csv, field 'label': only one class"),
        ({"sheet": "p,label,q\na,x,b\nb,y,a\n"}, "Name the one that holds the ids"),
        ({"sheet": "p,label\nu,x\nv,y\n"}, "none of the columns 'p', 'label' names the samples"),
        ({"sheet": "3 2 1\n# x y\n0 1 1\n", "sheet_name": "s.cls"}, "has 3 labels, but"),
        ({"matrix": MATRIX.replace("700", "7OO")}, r"line 3 \('MYC'\), column 'c'.* write NA"),
        ({"scale": "log2"}, r"matrix.csv: .* sample 'd' has 800 for feature 'MYC'.* Set `scale"),
        ({"scale": "counts", "normalise": "tpm"}, "TPM needs each feature's length"),
    ],
)
def test_one_message_names_the_file_the_place_and_the_mend(load, settings, expected):
    with pytest.raises(InputError, match=expected):
        load(**settings)


SALMON = "Name\tLength\tEffectiveLength\tTPM\tNumReads\ng\t9\t8\t4e5\t{}\nh\t9\t8\t6e5\t50\n"
KALLISTO = "target_id\tlength\teff_length\test_counts\ttpm\ng\t9\t8\t{}\t4e5\nh\t9\t8\t50\t6e5\n"
FOLDERS = {
    "{}/quant.sf": SALMON,
    "{}.sf": SALMON,
    "{}.tsv": KALLISTO,
    "{}/out/abundance.tsv": KALLISTO,
    "{}/rsem.genes.results": "gene_id\texpected_count\ng\t{}\nh\t50\n",
    "{}ReadsPerGene.out.tab": "N_unmapped\t9\t9\t9\ng\t{}\t1\t1\nh\t50\t1\t1\n",
    "{}.htseq.counts": "g\t{}\nh\t50\n__no_feature\t999\n",
    "{}_counts.txt": "# v2\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n"
    "g\t1\t1\t9\t+\t9\t{}\nh\t1\t1\t9\t+\t9\t50\n",
}


def quantified(tmp_path, pattern):
    folder = tmp_path / "quantified"
    for count, sample in enumerate("abcd", 100):
        (path := folder / pattern.format(sample)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(FOLDERS[pattern].format(count))
    (folder / "samples.tsv").write_text(SHEET.replace(",", "\t"))
    return {"name": "mine", "quantifications": str(folder), "samples": str(folder / "samples.tsv")}


@pytest.mark.parametrize("pattern", FOLDERS)
def test_a_folder_of_quantifications(tmp_path, pattern):
    dataset = load_entry(spec := quantified(tmp_path, pattern))
    assert dataset.matrix.tolist() == [[100, 50], [101, 50], [102, 50], [103, 50]]
    assert Preprocessing.of(dataset) == Preprocessing("counts", "upper-quartile", "log2")
    assert pattern.format("a") in dataset.inputs
    assert read_matrix(spec["quantifications"], **dataset.reading).samples == list("abcd")


@pytest.mark.parametrize("declared", [{}, {"scale": "counts"}])
def test_tpm_is_read_from_the_files(tmp_path, declared):
    dataset = load_entry(quantified(tmp_path, "{}/quant.sf") | {"normalise": "tpm"} | declared)
    assert dataset.matrix.tolist() == [[4e5, 6e5]] * 4
    assert dataset.reading["measure"] == "tpm"


def test_files_may_list_their_features_in_another_order(tmp_path):
    spec = quantified(tmp_path, "{}.sf")
    header, g, h = SALMON.format(7).splitlines()
    (tmp_path / "quantified" / "b.sf").write_text(f"{header}\n{h}\n{g}\n")
    assert load_entry(spec).matrix[1].tolist() == [7, 50]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SALMON.replace("h\t9", "k\t9"), "only one has 'h', 'k'"),
        (KALLISTO, "holds est_counts, but"),
        ("a\tb\nc\t1\n", "is no file of RSEM"),
    ],
)
def test_a_file_unlike_the_others_is_named(tmp_path, text, expected):
    spec = quantified(tmp_path, "{}.sf")
    (tmp_path / "quantified" / "b.sf").write_text(text.format(7))
    with pytest.raises(InputError, match=f"b.sf: .*{expected}"):
        load_entry(spec)


@pytest.mark.parametrize("in_rows", [False, True])
def test_sample_ids_match_in_another_letter_case(load, in_rows):
    matrix = "id,TP53,MYC\na,100,1\nb,200,2\nc,300,3\nd,450,4\n" if in_rows else MATRIX
    dataset = load(matrix, "chip,label\nD,y\nC,y\nB,x\na,x\n")
    found = dict(zip(dataset.samples, dataset.matrix[:, 0], strict=True))
    assert found == {"a": 100, "B": 200, "C": 300, "D": 450}


def test_ids_that_only_case_tells_apart_are_not_guessed(load):
    with pytest.raises(InputError, match="has no sample 'Ab'"):
        load(MATRIX.replace("a,b", "ab,AB"), "sample,label\nAb,x\nc,x\nd,y\n")
    with pytest.raises(InputError, match="has no sample 'A'"):
        load(sheet=SHEET.replace("b,x", "A,x"))


def test_a_cls_file_answers_to_any_label(load):
    dataset = load(sheet="4 2 1\n# x y\n0 1 1 0\n", sheet_name="classes.cls", label="diagnosis")
    assert dataset.labels == ["x", "y", "y", "x"]


def test_one_gene_is_too_few(load):
    with pytest.raises(InputError, match="has only the feature 'TP53'"):
        load("gene,a,b,c,d\nTP53,100,200,300,450\n")
