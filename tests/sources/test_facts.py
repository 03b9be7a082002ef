"""Facts about samples that stand among the genes become fields, and genes stay."""

import numpy as np
import pandas as pd
import pytest

from exported_cohort import SAMPLES, SHEET, VALUES, assert_whole, loader

RANDOM = np.random.default_rng(2)


@pytest.fixture
def load(tmp_path):
    return loader(tmp_path)


def test_survival_among_the_genes_is_a_field(load):
    noise = pd.DataFrame(RANDOM.normal(size=(12, 100))).add_prefix("g")
    noise.insert(40, "os_months", np.arange(12) + 0.5)
    noise.insert(70, "os_event", [0, 1] * 6)
    dataset = load(pd.concat([SHEET, noise.assign(t2e=RANDOM.random(12))], axis=1), None)
    assert len(dataset.features) == 100 and "'os_months', 'os_event'" in " ".join(dataset.notes)
    assert dataset.fields["os_months"][0] == "0.5"


def test_codes_are_told_by_their_values(load):
    table = VALUES.T.assign(V1=[0, 1] * 6, V2=range(40, 52)).iloc[
        :, [*range(9), 20, 21, *range(9, 20)]
    ]
    assert_whole(dataset := load(table.to_csv()))
    assert dataset.fields["V2"][:2] == ["40", "41"]
    rare = np.log2(RANDOM.poisson(np.geomspace(0.1, 100, 60), (12, 60)) + 1)
    assert load(pd.DataFrame(rare, SAMPLES).add_prefix("g").to_csv()).matrix.shape == (12, 60)


def test_efs_is_a_gene_unless_among_facts(load):
    for table in (VALUES.rename({"ZNF105": "EFS"}), VALUES.rename({"EGFR": "EFS"})):
        assert "EFS" in load(table.to_csv()).features
        assert "EFS" in load(table.T.to_csv()).features
    assert_whole(load(VALUES.T.assign(EFS=1.5, OS=2.5).to_csv()))


@pytest.mark.parametrize(
    "genes",
    [
        ["Retnla", "Actb", "Trp53", "Il6", "Cd4"],
        ["CG1", "white", "mbl1", "dpp", "age-1"],
        ["brca1", "pten", "tp53"],
    ],
)
def test_genes_of_other_species_are_no_facts(load, genes):
    table = pd.concat(
        [SHEET, pd.DataFrame(RANDOM.normal(size=(12, len(genes))), columns=genes)], axis=1
    )
    assert load(table, None).features == genes


def test_a_gene_that_is_named_like_an_annotation_stays(load):
    for name in ("GC", "Gc"):
        table = VALUES.rename({"ZNF105": name}).T.assign(Length=1.5)
        assert load(table.to_csv()).features == list(table)[:-1]
