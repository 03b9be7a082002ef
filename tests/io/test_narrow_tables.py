"""Tables of one or two samples, where a row or a column says little about itself."""

import pytest

from invarix.errors import InputError
from invarix.io.matrix import read_matrix

GENES = [f"g{number}" for number in range(8)]


@pytest.fixture
def read(tmp_path):
    def read(head, row, **ids):
        rows = [row.format(gene=gene, n=n) for n, gene in enumerate(GENES)]
        (tmp_path / "new.csv").write_text("\n".join([head, *rows]))
        matrix = read_matrix(tmp_path / "new.csv", **(ids or {"feature_ids": GENES[2:6]}))
        assert matrix.features == GENES
        return dict(zip(matrix.samples, matrix.matrix[:, 1], strict=True))

    return read


@pytest.mark.parametrize(
    "head",
    [
        "gene,S1\n,TPM",
        "gene,S1\n,-",
        ",S1\n,TPM",
        "gene,S1\nunit,TPM",
        "gene,S1\nid,(TPM)",
        "marker,S1\nclass,tumour",
        "Lab,X\nDate,today\nmarker,S1",
    ],
)
def test_units_and_classes_do_not_name_the_sample(read, head):
    assert read(head, "{gene},{n}.5") == {"S1": 1.5}


def test_a_word_in_the_first_genes_row_is_still_refused(read):
    with pytest.raises(InputError, match="'low' is not a number"):
        read("gene,S1\nTP53,low", "{gene},{n}.5")


@pytest.mark.parametrize("title", ["gene", "marker", ""])
def test_ids_may_come_last(read, title):
    assert read(f"S1,{title}", "{n}.5,{gene}") == {"S1": 1.5}
    assert read(f"S1,S2,{title}", "{n},{n}0,{gene}") == {"S1": 1, "S2": 10}
    both = read(f"S1,S2,{title}", "{n}.5,{n}0,{gene}", sample_ids=["S1", "S2"])
    assert both == {"S1": 1.5, "S2": 10}
