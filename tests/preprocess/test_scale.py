import numpy as np
import pytest

from invarix.errors import InputError
from invarix.io.matrix import read_matrix
from invarix.preprocess.scale import check_scale, contradiction

LINEAR = ["singh", "welsh", "shipp", "borovecki", "aml_gse2191"]
TRANSFORMED = ["bladderbatch", "gse6956c", "iwamoto", "khan", "pomeroy", "bcr_abl", "golub_train"]


def assert_only(values, right, wrong):
    check_scale(values, right, "file")
    assert not any(contradiction(sample, right) for sample in values)
    for scale in wrong:
        with pytest.raises(InputError, match=f"file: `scale: {scale}` is declared.* Set `scale"):
            check_scale(values, scale, "file")
        assert all(contradiction(sample, scale) for sample in values)


@pytest.mark.parametrize("name", LINEAR + TRANSFORMED)
def test_real_cohorts_pass_under_their_own_scale_only(shared_data, name):
    values = read_matrix(next(shared_data.glob(f"*/{name}/expression.tsv.gz"))).matrix
    if name in TRANSFORMED:
        assert_only(values, "log2", ["linear", "counts"])
    else:
        assert_only(values, "linear", ["log2"] if name == "borovecki" else ["log2", "counts"])
        assert_only(np.log2(np.maximum(values, 0) + 1), "log2", ["linear"])


@pytest.mark.parametrize("measure", [None, "tpm"])
@pytest.mark.parametrize("pattern", ["tcga_legacy/unc*", "rsem/*88.genes*", "salmon/*"])
def test_rna_seq(shared_data, pattern, measure):
    matrix = read_matrix(next((shared_data / "rnaseq").glob(pattern)), measure=measure)
    assert_only(matrix.matrix, matrix.scale, ["log2"])
    assert_only(np.log2(matrix.matrix + 1), "log2", ["linear", "counts"])


def test_one_sample_on_another_scale_is_named(bcr_abl):
    values = bcr_abl[0][:5].copy()
    values[3] = 2 ** values[3]
    with pytest.raises(InputError, match="sample 'd' reaches"):
        check_scale(values, "log2", "file", "abcde")


def test_a_change_of_gain_is_no_change_of_scale(bcr_abl):
    logged = bcr_abl[0][:1]
    assert_only(2**logged / 1000, "linear", [])
    assert contradiction(20 * logged[0], "log2") is None


def test_small_counts_and_missing_values():
    counts = np.random.default_rng(0).poisson(4, (6, 80)).astype(float)
    counts[0, :3] = np.nan
    assert_only(counts, "counts", [])
    counts[2, 5] = -1
    with pytest.raises(InputError, match="sample number 3 has -1 for feature number 6"):
        check_scale(counts, "counts", "file")


@pytest.mark.parametrize("genes", [20, 5000])
@pytest.mark.parametrize("code", [999, -9999])
def test_a_code_for_a_failed_well_is_named_as_one(genes, code):
    cycles = np.random.default_rng(0).normal(29, 2, (12, genes))
    cycles[[2, 5], [3, 7]] = code
    with pytest.raises(InputError, match=f"number 3 has {code} .* failed measurement") as error:
        check_scale(cycles, "log2", "file")
    assert "scale: linear" not in str(error.value)
    assert "failed measurement" in contradiction(cycles[5], "log2")


def test_ratios_are_linear_and_their_logarithms_are_not():
    ratios = np.random.default_rng(0).lognormal(0, 0.4, (12, 200))
    assert_only(ratios, "linear", [])
    assert_only(np.log2(ratios), "log2", ["linear"])
