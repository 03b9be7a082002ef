import gzip
import io
import json
import re
import shutil
import tarfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from invarix.cli import main
from invarix.errors import InputError
from invarix.io.geo import read_series_matrix
from invarix.preprocess.genes import merge_probes
from invarix.sources.fetch import fetch, geo_folder
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec
from loopback import Reply
from public_files import (
    SERIES,
    load,
    put,
    put_platforms,
    put_raw_series,
    series_matrix,
    tar_of,
    tsv,
)

MATRIX = f"{SERIES}/matrix/GSE1234_series_matrix.txt.gz"
STATES = ("characteristics_ch1", ["state: ill", "state: well"] * 2)
COUNTS = "GSE201926_raw_counts_GRCh38.p13_NCBI.tsv.gz"
BY_PHENOTYPE = {"geo": "GSE201926", "label": "phenotype"}
BY_STATE = {"geo": "GSE1234", "label": "state"}


@pytest.mark.parametrize("stub", ["series/GSEnnn/GSE89", "series/GSE42nnn/GSE42872"])
def test_addresses(stub):
    assert geo_folder(stub.split("/")[-1]).endswith(f"/geo/{stub}")


def test_characteristics_go_by_their_own_key(mirror):
    rows = [
        ("title", ["one\nline", "two"]),
        ("characteristics_ch1", ["Age: 50", "sex: F"]),
        ("characteristics_ch1", ["sex: M", "no key"]),
        ("characteristics_ch1", ["sample: biopsy", "sex: XX"]),
    ]
    values = [[1, ""], ["null", 4], [5, 6]]
    content = series_matrix(rows, values=values, probes=["001", "NA", "1E5"])
    table = read_series_matrix(put(mirror, MATRIX, content))
    assert table.sample_table == {
        "sample": ["GSM1", "GSM2"],
        "title": ["one line", "two"],
        "age": ["50", ""],
        "sex": ["M", "F; XX"],
        "characteristics": ["", "no key"],
        "characteristics sample": ["biopsy", ""],
        "platform_id": ["GPL96"] * 2,
    }
    assert table.features == ["001", "NA", "1E5"]
    np.testing.assert_array_equal(table.matrix, [[1, np.nan, 5], [np.nan, 4, 6]])


def test_a_bad_cell_or_a_missing_end_is_named(mirror):
    content = series_matrix([STATES], values=[[1, 2, "x", 4]], probes=["p"])
    with pytest.raises(InputError, match=r"line 7.*GSM3.*'x'"):
        read_series_matrix(put(mirror, MATRIX, content))
    with pytest.raises(InputError, match="not a whole series matrix"):
        read_series_matrix(put(mirror, MATRIX, gzip.decompress(content)[:-30]))


def test_a_real_series_matrix(tmp_path, shared_data):
    words = {"vehicle": "control", "treated": "vemurafenib"}
    dataset = load({"geo": "GSE42872", "class_words": words}, tmp_path, shared_data / "mirror")
    assert dataset.matrix.shape == (6, 33297)
    assert (dataset.features[0], dataset.matrix[1, 0]) == ("7892501", 6.80686)
    assert dataset.labels == ["vehicle"] * 3 + ["treated"] * 3
    assert "24469106" in dataset.citation
    assert dataset.inputs["GSE42872_series_matrix.txt.gz"].startswith("5c1dedb1")


def test_a_real_series_matrix_that_went_through_a_spreadsheet(shared_data):
    path = shared_data / "geo/GSE11969_series_matrix.txt.gz"
    table = read_series_matrix(path)
    assert table.sample_table["age"][:2] == ["71", "49"]
    assert table.matrix.shape == (len(table.sample_table["sample"]), len(table.features))


def test_a_real_platform_of_several_with_paired_samples(tmp_path, shared_data):
    entry = {
        "geo": "GSE14520",
        "platform": "GPL571",
        "label": "Tissue",
        "classes": {"tumour": "liver tumor tissue", "normal": "Liver Non-Tumor Tissue"},
        "group": "title",
        "group_pattern": r"LCS-(\d+)",
    }
    dataset = load(entry, tmp_path, shared_data / "mirror")
    assert dataset.labels[3:5] == ["tumour", "normal"]
    assert dataset.sample_table["group"][3:5] == ["039", "039"]


def test_soft_family_and_curated_dataset_agree(tmp_path, shared_data):
    mirror = shared_data / "mirror"
    curated = load({"geo": "GDS507", "label": "disease state"}, tmp_path, mirror)
    assert Counter(curated.labels) == {"RCC": 9, "normal": 8}
    assert curated.scale == "linear"
    assert len(set(curated.sample_table["group"])) == 10  # found without being named
    assert curated.symbols[curated.features.index("200000_s_at")] == "PRPF8"

    entry = {"geo": "GSE781", "scale": "linear", "label": "source_name"}
    entry |= {"class_words": {"normal": "normal"}, "other_class": "RCC"}
    with pytest.raises(InputError, match="several platforms: GPL96, GPL97"):
        load(entry, tmp_path, mirror)
    family = load(entry | {"platform": "GPL97"}, tmp_path, mirror)
    frames = [pd.DataFrame(d.matrix, d.samples, d.features) for d in (curated, family)]
    pd.testing.assert_frame_equal(*frames, check_like=True)
    labels = [sorted(zip(d.samples, d.labels, strict=True)) for d in (curated, family)]
    assert labels[0] == labels[1]


def test_merging_into_genes_can_be_replayed(tmp_path, shared_data):
    entry = {"geo": "GDS507", "label": "disease state"}
    probes = load(entry, tmp_path, shared_data / "mirror")
    genes = load(entry | {"merge_probes": True}, tmp_path, shared_data / "mirror")
    expected = pd.DataFrame(probes.matrix.T).groupby(probes.symbols).max().loc[genes.features]
    np.testing.assert_array_equal(genes.matrix, expected.T)
    recipe = json.loads(json.dumps(genes.reading["merge_probes"]))
    replayed, _ = merge_probes(probes.matrix[3:4], probes.features, **recipe)
    np.testing.assert_array_equal(replayed, genes.matrix[3:4])


def test_a_series_without_values_says_what_to_do(tmp_path, shared_data):
    with pytest.raises(InputError, match=r"no table of values.*`expression:`"):
        load({"geo": "GSE99709", "label": "treated with"}, tmp_path, shared_data / "mirror")


@pytest.fixture
def endometrium(mirror, shared_data):
    """GSE201926's real description in the mirror, and the bytes of NCBI's real counts."""
    place = "ftp.ncbi.nlm.nih.gov/geo/series/GSE201nnn/GSE201926"
    shutil.copytree(shared_data / "mirror" / place, mirror / place)
    return (shared_data / "geo" / COUNTS).read_bytes()


def test_an_rna_seq_series_gets_ncbis_counts(tmp_path, server, endometrium):
    server.script["download"] = [Reply(status=404), Reply(b"<html>robot?"), Reply(endometrium)]
    dataset = load(BY_PHENOTYPE, tmp_path, server.url)
    query = f"/geo/download/?type=rnaseq_counts&acc=GSE201926&format=file&file={COUNTS}"
    assert server.requests[-1] == f"/www.ncbi.nlm.nih.gov{query}"
    expected = pd.read_csv(io.BytesIO(endometrium), sep="\t", index_col=0, compression="gzip")
    np.testing.assert_array_equal(dataset.matrix, expected[dataset.samples].T)
    assert dataset.features == list(map(str, expected.index))
    assert ["insensitiv" in label for label in dataset.labels] == [True] * 6 + [False] * 6
    assert (dataset.scale, dataset.normalise) == ("counts", "upper-quartile")
    assert dataset.fields["age"][:2] == ["26", "30"]


def test_counts_are_joined_by_id_and_samples_without_are_named(tmp_path, mirror, endometrium):
    table = pd.read_csv(io.BytesIO(endometrium), sep="\t", index_col=0, compression="gzip")[:500]
    content = gzip.compress(table.iloc[:, :0:-1].to_csv(sep="\t").encode())
    put(mirror, f"www.ncbi.nlm.nih.gov/geo/download/{COUNTS}", content)
    dataset = load(BY_PHENOTYPE, tmp_path, mirror)
    np.testing.assert_array_equal(dataset.matrix, table.iloc[:, 1:].T)
    assert "no counts by NCBI (1): 'GSM6081173'" in " ".join(dataset.notes)


def submitters_table(rows):
    head = ["^PLATFORM = GPL96", *(f"#{name} = " for name in rows[0]), "!platform_table_begin"]
    return tsv([*([line] for line in head), *rows, ["!platform_table_end"]])


def test_the_real_submitters_table_stands_in_for_the_annotation(tmp_path, mirror, shared_data):
    real = shared_data / "mirror/ftp.ncbi.nlm.nih.gov/geo"
    shutil.copytree(real / "datasets", mirror / "ftp.ncbi.nlm.nih.gov/geo/datasets")
    family = gzip.decompress(next(real.rglob("GSE781_family.soft.gz")).read_bytes())
    table = re.search(rb"(?s)\^PLATFORM = GPL97.*?!platform_table_end\s", family)[0]
    put(mirror, "www.ncbi.nlm.nih.gov/geo/query/GPL97.soft", table)
    dataset = load({"geo": "GDS507", "label": "disease state"}, tmp_path, mirror)
    assert dataset.symbols[dataset.features.index("200000_s_at")] == "PRPF8"
    assert "from the submitter's table" in " ".join(dataset.notes)


def test_symbols_may_stand_in_gene_assignment(tmp_path, mirror, server):
    put(mirror, MATRIX, series_matrix([STATES]))
    rows = [
        ["ID", "gene_assignment"],
        ["p0_at", "NM_1 // TP53 // tumor protein // 17p13 // 7157 /// ENST1 // TP53 // tumor"],
        ["p1_at", "NM_2 // A1 // one /// NM_3 // B2 // two"],
        ["p2_at", "---"],
    ]
    whole = submitters_table(rows)
    server.script["acc.cgi"] = [Reply(whole[:-30]), Reply(whole)]
    dataset = load(BY_STATE | {"annotation": "GPL96"}, tmp_path, server.url)
    assert dataset.symbols[:4] == ["TP53", "A1///B2", "", ""]
    assert server.requests[-1].endswith("acc.cgi?targ=self&acc=GPL96&form=text&view=full")


@pytest.mark.parametrize("status", [403, 404])
def test_a_failing_annotation_is_retried_and_then_noted(tmp_path, mirror, server, status):
    put(mirror, MATRIX, series_matrix([STATES]))
    annotation = gzip.compress(submitters_table([["ID", "Gene symbol"], ["p0_at", "TP53"]]))
    put(mirror, "ftp.ncbi.nlm.nih.gov/geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz", annotation)
    server.script["GPL96.annot.gz"] = [Reply(status=status)] * 2
    assert load(BY_STATE, tmp_path / "passing", server.url).symbols[0] == "TP53"
    server.script["GPL96.annot.gz"] = [Reply(status=status)] * 10
    dataset = load(BY_STATE, tmp_path, server.url)
    assert dataset.symbols is None
    assert "symbols of GPL96 could not be fetched" in " ".join(dataset.notes)
    with pytest.raises(InputError, match=f"no annotation of GPL96.*{status}"):
        load(BY_STATE | {"annotation": "GPL96"}, tmp_path, server.url)


def test_a_passing_404_does_not_lose_the_series_matrix(tmp_path, mirror, server):
    put(mirror, MATRIX, series_matrix([STATES]))
    server.script["GSE1234_series_matrix.txt.gz"] = [Reply(status=404)] * 2
    assert load(BY_STATE, tmp_path, server.url).labels == ["ill", "well"] * 2


def test_several_platforms(tmp_path, mirror, server):
    put_platforms(mirror)
    for source in (mirror, server.url):
        with pytest.raises(InputError, match="several platforms: GPL571, GPL96"):
            load(BY_STATE, tmp_path, source)
    both = load(BY_STATE | {"platform": ["GPL96", "GPL571"]}, tmp_path, server.url)
    one = load(BY_STATE | {"platform": "GPL96"}, tmp_path, server.url)
    assert both.sample_table["batch"] == ["GPL571"] * 6 + ["GPL96"] * 6
    np.testing.assert_array_equal(both.matrix[6:], one.matrix[:, :55])
    with pytest.raises(InputError, match="GSE1234 GPL1 "):
        load(BY_STATE | {"platform": "GPL1"}, tmp_path, server.url)


def test_linear_values_need_their_scale_declared(tmp_path, mirror):
    values = np.random.default_rng(0).lognormal(6, 2, (60, 4))
    put(mirror, MATRIX, series_matrix([STATES], values=values))
    with pytest.raises(InputError, match="scale: linear"):
        load(BY_STATE, tmp_path, mirror)
    assert load(BY_STATE | {"scale": "linear"}, tmp_path, mirror).transform == "log2"


def test_a_download_that_changed_is_never_loaded(tmp_path, mirror):
    put(mirror, MATRIX, series_matrix([STATES]))
    spec = DatasetSpec("test", **BY_STATE)
    manifest = fetch(spec, tmp_path / "downloads", str(mirror))
    put(tmp_path / "downloads", MATRIX, series_matrix([STATES], first=7))
    with pytest.raises(InputError, match="changed after its download"):
        load_dataset(spec, manifest)


def assert_rma_of_r(dataset, shared_data):
    r = pd.read_csv(shared_data / "affy/test3/ref/rma_xda4.tsv.gz", sep="\t", index_col=0)
    np.testing.assert_allclose(
        dataset.matrix, r.loc[dataset.features].sort_index(axis=1).T, atol=1e-9
    )


def test_only_the_chosen_raw_arrays_enter_rma(tmp_path, mirror, shared_data):
    entry = put_raw_series(mirror, shared_data)
    dataset = load(entry | {"drop_controls": True}, tmp_path, mirror)
    assert_rma_of_r(dataset, shared_data)
    assert not any(feature.startswith("AFFX") for feature in dataset.features)
    assert dataset.frozen


def test_raw_arrays_come_one_by_one_when_there_is_no_tar(tmp_path, mirror, shared_data):
    entry = put_raw_series(mirror, shared_data)
    places = [f"ftp.ncbi.nlm.nih.gov/geo/samples/GSMnnn/GSM{i}/suppl/GSM{i}.CEL.gz" for i in "1234"]
    with tarfile.open(mirror / SERIES / "suppl/GSE1234_RAW.tar") as archive:
        for place, member in zip(places, archive, strict=False):
            put(mirror, place, archive.extractfile(member).read())
    shutil.rmtree(mirror / SERIES / "suppl")
    with pytest.raises(InputError, match=r"no raw CEL files.*geo_files: matrix"):
        load(entry, tmp_path, mirror)
    rows = [("title", list("AABB")), ("supplementary_file", [f"ftp://{p}" for p in places])]
    put(mirror, MATRIX, series_matrix(rows, probes=[]))
    assert_rma_of_r(load(entry, tmp_path, mirror), shared_data)


@pytest.mark.parametrize(
    ("settings", "ending", "message"),
    [
        ({"label": "titel"}, "CEL", "no field 'titel'"),
        ({"sizes": {"A": 3, "B": 2}}, "CEL", "no field's words give"),
        ({"platform": "GPL570"}, "CEL", "no samples on GPL570"),
        ({}, "idat", "no Affymetrix CEL file of 'GSM1'.*geo_files: matrix"),
        ({}, "CEL", "Could not get the layout of RG_U34A"),
        ({"layout": "affy/test3/layout/xda/Test3.CDF"}, "CEL", "is an array of RG_U34A"),
    ],
)
def test_mistakes_are_found_before_the_raw_arrays_are_fetched(
    tmp_path, mirror, server, shared_data, monkeypatch, settings, ending, message
):
    entry = put_raw_series(mirror, shared_data)
    places = [f"ftp.ncbi.nlm.nih.gov/geo/samples/GSM{i}.{ending}.gz" for i in "1234"]
    put(mirror, places[0], (shared_data / "affy/odd/SG2_u34a.CEL.gz").read_bytes())
    rows = [("title", list("AABB")), ("supplementary_file", [f"ftp://{p}" for p in places])]
    put(mirror, MATRIX, series_matrix(rows, probes=[]))
    monkeypatch.chdir(shared_data)
    with pytest.raises(InputError, match=message):
        load(entry | settings, tmp_path, server.url)
    assert not any("RAW.tar" in request for request in server.requests)


def test_a_curated_datasets_chip_is_checked_through_its_series(
    tmp_path, mirror, server, shared_data
):
    curated = (shared_data / "geo/GDS260.SHORTENED.soft.gz").read_bytes()
    root = "ftp.ncbi.nlm.nih.gov/geo"
    put(mirror, f"{root}/datasets/GDSnnn/GDS260/soft/GDS260.soft.gz", curated)
    put(mirror, f"{root}/a.CEL.gz", (shared_data / "affy/odd/SG2_u34a.CEL.gz").read_bytes())
    rows = [("supplementary_file", [f"ftp://{root}/a.CEL.gz"] * 40)]
    matrix = series_matrix(rows, probes=[], first=5120)
    put(mirror, f"{root}/series/GSEnnn/GSE360/matrix/GSE360_series_matrix.txt.gz", matrix)
    with pytest.raises(InputError, match="Could not get the layout of RG_U34A"):
        load({"geo": "GDS260", "geo_files": "cel", "label": "cell type"}, tmp_path, server.url)
    assert not any("RAW.tar" in request for request in server.requests)


def test_a_legibly_damaged_array_is_used_and_noted(tmp_path, mirror, shared_data):
    entry = put_raw_series(mirror, shared_data)
    texts = [path.read_bytes() for path in sorted((shared_data / "affy/test3/cel_text").iterdir())]
    members = {f"GSM{i + 1}.CEL": texts[i % 2] for i in range(4)}
    members["GSM3.CEL"], changed = re.subn(rb"(\n +5\t +0\t.*)\t", rb"\1c", texts[0], count=1)
    put(mirror, f"{SERIES}/suppl/GSE1234_RAW.tar", tar_of(members))
    dataset = load(entry, tmp_path, mirror)
    np.testing.assert_array_equal(dataset.matrix[2], dataset.matrix[0])
    assert changed and "GSM3.CEL is damaged in line" in " ".join(dataset.notes)


def test_a_raw_tar_writes_nothing(tmp_path, mirror, shared_data):
    entry = put_raw_series(mirror, shared_data)
    arrays = sorted((shared_data / "affy/test3/cel_xda").iterdir())
    names = ["../GSM1.CEL", f"{tmp_path}/GSM2.CEL", "link/GSM3.CEL", "GSM4.CEL"]
    members = {name: path.read_bytes() for name, path in zip(names, arrays, strict=True)}
    put(mirror, f"{SERIES}/suppl/GSE1234_RAW.tar", tar_of({"link": str(tmp_path), **members}))
    assert_rma_of_r(load(entry, tmp_path, mirror), shared_data)
    assert not list(tmp_path.rglob("*.CEL"))


def test_inspect_lists_fields_values_and_counts(tmp_path, mirror, capsys):
    put_platforms(mirror)
    options = ["--mirror", str(mirror), "--downloads", str(tmp_path / "downloads")]
    assert main(["inspect", "gse1234", *options]) == 0
    printed = capsys.readouterr().out
    assert "GPL571: 6 samples, 55 features" in printed
    assert printed.count("state (2 values)\n      3  ill\n      3  well") == 2
    assert main(["inspect", "GSE1", *options]) == 1
    assert main(["inspect", "../x", *options]) == 1
    assert "not a GEO accession" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("source_name_ch1", "aabb"),
        ("!Sample_source_name_ch1", "aabb"),
        ("disease state:ch1", "xyxy"),
        ("characteristics_ch1.0.disease state", "xyxy"),
        ("disease_state", "xyxy"),
    ],
)
def test_fields_answer_to_the_names_that_other_tools_give(tmp_path, mirror, label, expected):
    states = ("characteristics_ch1", [f"disease state: {state}" for state in "xyxy"])
    put(mirror, MATRIX, series_matrix([("source_name_ch1", list("aabb")), states]))
    dataset = load({"geo": "GSE1234", "label": label}, tmp_path, mirror)
    assert dataset.labels == list(expected)


def test_raw_arrays_may_be_called_linear_but_not_counts(tmp_path, mirror, shared_data):
    raw = put_raw_series(mirror, shared_data)
    dataset = load(raw | {"scale": "linear"}, tmp_path, mirror)
    assert (dataset.scale, dataset.transform) == ("log2", "none")
    with pytest.raises(InputError, match="Remove `scale: counts`"):
        load(raw | {"scale": "counts"}, tmp_path, mirror)
