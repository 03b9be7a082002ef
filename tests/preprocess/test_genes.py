import gzip
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.io.gene_table import HUMAN_GENES, human_genes
from invarix.preprocess.genes import (
    allowing,
    identified,
    on_shared_genes,
    only_allowed,
    values_of,
    with_symbols,
)
from invarix.sources.gene_files import read_gene_list, read_gene_table, read_symbols
from invarix.sources.kinds import local_inputs
from invarix.sources.load import load_dataset
from invarix.spec import DatasetSpec

SYMBOLS = ["RPS4Y1", "SEPTIN9", "MARCHF1", "XIST", "GBP5"]
SPELLINGS = {
    "symbols": SYMBOLS,
    "old symbols": ["RPS4Y1", "SEPT9", "MARCH1", "XIST", "GBP5"],
    "lower case": [symbol.lower() for symbol in SYMBOLS],
    "Entrez": ["6192", "10801", "55016", "7503", "115362"],
    "Ensembl": [f"ENSG00000{n}.4" for n in (129824, 184640, 145416, 229807, 154451)],
}


def dataset(features, symbols=None, name="a"):
    """Two samples, in which a feature's values tell its position."""
    values = np.arange(len(features)) + np.array([[0.0], [100.0]])
    return Dataset.of(values, list(features), ["s", "t"], "log2", symbols, name=name)


@pytest.mark.parametrize("ours", SPELLINGS)
@pytest.mark.parametrize("theirs", SPELLINGS)
def test_every_kind_of_id_matches_every_other(ours, theirs):
    first, second = dataset(SPELLINGS[ours]), dataset(SPELLINGS[theirs][::-1])
    values, found = values_of(identified(first).feature_table, second)
    assert found.all()
    assert values[0].tolist() == [4, 3, 2, 1, 0]
    (one, other), _ = on_shared_genes([first, second])
    assert (one.matrix + other.matrix)[0].tolist() == [4] * 5
    assert identified(first).symbols == SYMBOLS


def test_no_alias_of_two_genes_and_no_other_genes_symbol_is_taken():
    table = pd.read_csv(HUMAN_GENES, sep="\t", keep_default_na=False)
    pairs = table.assign(alias=table["aliases"].str.split("|")).explode("alias")
    owners = pairs.groupby("alias")["symbol"].nunique()
    symbols = set(table["symbol"].str.upper())
    ambiguous = [name for name in owners.index[owners > 1] if name and name.upper() not in symbols]
    taken = sorted(set(owners.index) & set(table["symbol"]))
    assert min(len(ambiguous), len(taken)) > 500
    genes = human_genes().genes_of(ambiguous + taken)
    assert genes == [""] * len(ambiguous) + taken
    carried = "|".join(human_genes().row(gene)[1] for gene in table["symbol"]).split("|")
    assert set(carried).isdisjoint(ambiguous + taken)


def test_an_alias_beside_its_genes_symbol_is_not_merged_into_it():
    wanted = identified(dataset(SPELLINGS["Ensembl"])).feature_table
    assert values_of(wanted, dataset([*SYMBOLS, "SEPT9"]))[0][0].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "ids", [range(1, 20_000), range(7, 20_000, 40), [f"P{number}" for number in range(1, 200)]]
)
def test_row_numbers_and_made_up_ids_are_no_genes(ids):
    assert not any((identified(dataset(list(map(str, ids)))).symbols or [""])[4:])


def test_a_gene_takes_its_highest_probe_in_each_sample():
    array = dataset(["p1", "p2", "p3", "p4"], ["XIST", "SEPT9", "XIST", "XIST///GBP5"])
    array = replace(array, matrix=np.array([[1.0, 2, 3, 9], [6, 5, 4, 9]]))
    reads = dataset(SPELLINGS["Ensembl"])
    (one, other, _), way = on_shared_genes([array, reads, dataset(SYMBOLS)])
    assert (way, one.features) == ("gene", ["SEPTIN9", "XIST"])
    assert one.matrix.tolist() == [[2, 3], [5, 6]]
    unannotated = replace(array, feature_table={"feature": array.features})
    values, _ = values_of(other.feature_table, unannotated, other.reading["merge_probes"])
    assert values.tolist() == one.matrix.tolist()


def test_numbered_spots_of_two_platforms_are_matched_by_gene():
    first, second = dataset("12345", SYMBOLS), dataset("12345", SYMBOLS[1:] + SYMBOLS[:1])
    assert values_of(identified(first).feature_table, second)[0][0].tolist() == [4, 0, 1, 2, 3]
    assert on_shared_genes([first, second])[1] == "gene"


def test_on_one_platform_no_probe_stands_in_for_another():
    whole = identified(dataset(["p1", "p2", "p3"], ["XIST", "XIST", "GBP5"]))
    assert values_of(whole.feature_table, whole.take_features([1, 2]))[1].tolist() == [0, 1, 1]


def test_cohorts_without_common_genes_are_refused_with_the_mend():
    with pytest.raises(InputError, match=r"'a', 'b' share only 0 .*'p1'.*`symbols`"):
        on_shared_genes([dataset(SYMBOLS), dataset(["p1", "p2"], name="b")])


@pytest.mark.parametrize(
    "content",
    [
        b"id\tsymbol\np1\tXIST\np2\tNA\np3\tGBP5\np3\tGBP1\n",
        b'\xef\xbb\xbf"Probe","Title","Gene Symbol"\r\np1,"a, b",XIST\r\np2,,---\r\n',
        b"p1\tXIST\n",
        b"symbol;id\nXIST;p1\n",
        b"ID_REF,gene\np1,XIST\n",
    ],
)
def test_symbols_come_from_a_table_as_people_save_it(content, tmp_path):
    (tmp_path / "symbols.txt").write_bytes(content)
    symbols = read_symbols(tmp_path / "symbols.txt")
    assert symbols.keys() <= {"p1", "p2", "p3"}
    assert with_symbols(dataset(["p1", "p2", "p3"]), symbols, "").symbols == ["XIST", "", ""]
    with pytest.raises(InputError, match="names none of the features"):
        with_symbols(dataset(["q1", "q2"]), symbols, "")


def test_another_species_has_its_own_table(tmp_path):
    path = tmp_path / "mouse.csv.gz"
    rows = "Symbol,Ensembl,Aliases\nActb,ENSMUSG01,Actx\nActb,ENSMUSG03,\nXist,ENSMUSG02,NA\n"
    path.write_bytes(gzip.compress(rows.encode()))
    mouse = identified(dataset(["ENSMUSG03.1", "ENSMUSG02"]), read_gene_table(path))
    assert mouse.symbols == ["Actb", "Xist"]
    assert values_of(mouse.feature_table, dataset(["Xist", "Actx"]))[0][0].tolist() == [1, 0]
    assert not any(human_genes().genes_of(["Actb", "Xist"]))
    path.write_bytes(gzip.compress(b"name,id\nActb,1\n"))
    with pytest.raises(InputError, match="needs the column 'symbol'"):
        read_gene_table(path)


def test_a_list_keeps_the_probes_of_its_genes_and_names_the_unknown(tmp_path):
    (tmp_path / "genes.txt").write_bytes(b"Gene symbol\r\nSEPT9\r\n\r\n7503\r\np5\r\nNONE1\r\n")
    array = dataset(["p1", "p2", "p3", "p4", "p5"], ["XIST", "SEPTIN9", "XIST", "GBP5", "GBP5"])
    kept = only_allowed(allowing(array, read_gene_list(tmp_path / "genes.txt"), "genes.txt"))
    assert kept.features == ["p1", "p2", "p3", "p5"]
    assert kept.notes == ["`genes` kept 4 of 5 features. Not among them: 'NONE1'."]
    with pytest.raises(InputError, match="names 1 of the features"):
        allowing(array, ["SEPT9"], "genes.txt")


def test_the_config_gives_symbols_another_species_and_the_allowed_genes(tmp_path):
    files = {
        "expression": "id,a,b,c,d\n" + "".join(f"p{n},{n}.5,2.5,3.5,{n}.25\n" for n in range(4)),
        "samples": "sample,label\na,x\nb,x\nc,y\nd,y\n",
        "symbols": "probe,symbol\np0,Actx\np1,Xist\np2,Gbp5\np3,Actx\n",
        "gene_table": "symbol,ensembl,aliases\nActb,ENSMUSG01,Actx\nXist,ENSMUSG02,\n",
        "genes": "ENSMUSG01\nXist\n",
    }
    for key, text in files.items():
        (tmp_path / f"{key}.csv").write_text(text)
    paths = {key: str(tmp_path / f"{key}.csv") for key in files}
    spec = DatasetSpec(name="mouse", label="label", scale="log2", **paths)
    mouse = load_dataset(spec)
    assert mouse.features == ["p0", "p1", "p3"]
    assert mouse.feature_table["ids"] == ["Actb|ENSMUSG01", "Xist|ENSMUSG02", "Actb|ENSMUSG01"]
    assert {path.name for path in local_inputs(spec)} == set(mouse.inputs)
