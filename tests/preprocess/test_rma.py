import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import truncnorm

from affy_files import SIDE, intensities, text_cdf, text_cel, write_tar
from invarix import rma
from invarix.errors import InputError
from invarix.preprocess.rma.background import _expected_signal
from invarix.preprocess.rma.polish import median_polish

TEST3_LAYOUTS = ["text/Test3.CDF", "xda/Test3.CDF", "test3cdf.BUILT.rda"]
FOCUS_LAYOUTS = ["HG-Focus.zip", "HG-Focus.xda.CONVERTED.CDF.gz", "hgfocuscdf.BUILT.rda"]
U95AV2_LAYOUT = "gse12654_u95av2/layout/hgu95av2hsentrezgcdf.rda"
TEST3_SETS = {"rma": "cel_text cel_xda", "rma_xda4": "cel_xda", "rma_calvin2": "cel_calvin"}
CASES = [
    *(("test3", *pair, layout) for pair in TEST3_SETS.items() for layout in TEST3_LAYOUTS),
    *(("hgfocus", "rma", "cel", layout) for layout in FOCUS_LAYOUTS),
    ("gse12654_u95av2", "rma", "cel", "hgu95av2hsentrezgcdf.rda"),
]


@pytest.fixture
def affy(shared_data):
    return shared_data / "affy"


@pytest.mark.parametrize(("study", "reference", "folders", "layout"), CASES)
def test_agrees_with_r(affy, study, reference, folders, layout):
    expected = pd.read_csv(affy / study / f"ref/{reference}.tsv.gz", sep="\t", index_col=0)
    files = [path for name in folders.split() for path in (affy / study / name).iterdir()]
    files.sort(reverse=True)
    found = rma(files, affy / study / "layout" / layout)
    assert list(found) == [path.name for path in files]
    assert found.shape == expected.shape
    np.testing.assert_allclose(found.loc[expected.index, list(expected)], expected, 0, 1e-9)


def test_tar_of_gzipped_files_gives_the_same(affy, tmp_path):
    folder, layout = affy / "test3/cel_xda", affy / "test3/layout/xda/Test3.CDF"
    members = {f"{path.name}.gz": gzip.compress(path.read_bytes()) for path in folder.iterdir()}
    found = rma(write_tar(tmp_path / "GSE1_RAW.tar", members), layout)
    np.testing.assert_array_equal(found, rma(folder, layout))


def test_threads_change_no_bit(affy, monkeypatch):
    files, layout = [affy / "test3/cel_xda"] * 7, affy / "test3/layout/xda/Test3.CDF"
    results = []
    for threads in (1, 3):
        for module in ("invarix.compiled", "invarix.preprocess.rma.fit"):
            monkeypatch.setattr(f"{module}.thread_count", lambda threads=threads: threads)
        results.append(rma(files, layout))
    np.testing.assert_array_equal(*results)


def test_memory_grows_by_under_six_bytes_for_each_probe(affy, monkeypatch):
    for module in ("invarix.compiled", "invarix.preprocess.rma.fit"):
        monkeypatch.setattr(f"{module}.thread_count", lambda: 1)
    cel, layout = affy / "test3/cel_xda/TestA1.CEL", affy / "test3/layout/xda/Test3.CDF"
    rma([cel], layout)
    peaks = []
    for count in (100, 300):
        tracemalloc.start()
        rma([cel] * count, layout)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / (200 * 6354) < 6


@pytest.mark.parametrize("odd_position", [0, 2])
def test_mixed_chips_of_one_size_are_refused_by_name(affy, odd_position):
    files = sorted((affy / "gse12654_u95av2/cel").iterdir())[:2]
    files.insert(odd_position, affy / "odd/1521a99hpp_av06.CEL.gz")
    with pytest.raises(InputError, match=r"HG_U95Av2: 'GSM317649.*HG_U95A: '1521a99hpp_av06"):
        rma(files, affy / U95AV2_LAYOUT)


@pytest.mark.parametrize(
    ("cel", "layout", "message"),
    [
        ("1521a99hpp_av06.CEL.gz", U95AV2_LAYOUT, "hgu95av2hsentrezgcdf.*array of HG_U95A "),
        ("SG2_u34a.CEL.gz", "test3/layout/xda/Test3.CDF", "Test3.*array of RG_U34A"),
        ("GSM317653.CEL.gz", U95AV2_LAYOUT, "GSM317653.CEL.gz, .*line 255404"),
    ],
)
def test_odd_files_are_refused(affy, cel, layout, message):
    with pytest.raises(InputError, match=message):
        rma([affy / "odd" / cel], affy / layout)


def test_blank_array_is_refused(tmp_path):
    (tmp_path / "Toy.CDF").write_bytes(text_cdf({"a": range(500)}))
    (tmp_path / "a.CEL").write_bytes(text_cel(intensities(0)))
    (tmp_path / "b.CEL").write_bytes(text_cel([7.0] * SIDE**2))
    with pytest.raises(InputError, match=r"b\.CEL: its intensities are too uniform"):
        rma(tmp_path, tmp_path / "Toy.CDF")


def test_all_bad_arrays_are_named_in_one_pass(tmp_path):
    (tmp_path / "Toy.CDF").write_bytes(text_cdf({"a": range(500)}))
    good = text_cel(intensities(0))
    arrays = [good[:5000], good, text_cel([7.0] * SIDE**2), text_cel(intensities(1), "Toy2"), b"?"]
    for name, content in zip("abcde", arrays, strict=True):
        (tmp_path / f"{name}.CEL").write_bytes(content)
    with pytest.raises(InputError, match=r"(?s)3 arrays.*a\.CEL.*c\.CEL.*e\.CEL.*Toy2: 'd\.CEL'"):
        rma(tmp_path, tmp_path / "Toy.CDF")


def test_binary_array_without_numbers_is_refused(affy, tmp_path):
    content = (affy / "test3/cel_xda/TestA1.CEL").read_bytes()
    (tmp_path / "a.CEL").write_bytes(content[:50000] + b"\xff" * 2000 + content[52000:])
    with pytest.raises(InputError, match=r"a\.CEL, cell X=\d+ Y=\d+: nan"):
        rma(tmp_path, affy / "test3/layout/xda/Test3.CDF")


def test_signal_is_the_mean_of_a_truncated_normal_far_into_the_tails():
    values = np.linspace(-120, 40, 81)
    expected = truncnorm.mean(-values / 2, np.inf, loc=values, scale=2)
    np.testing.assert_allclose(_expected_signal(values, 0.0, 2.0), expected, rtol=1e-7)


def tukey_polish(table):
    residuals, overall, previous = table.copy(), 0.0, 0.0
    rows, columns = np.zeros(table.shape[0]), np.zeros(table.shape[1])
    for _ in range(10):
        for effects, others, axis in ((rows, columns, 1), (columns, rows, 0)):
            medians = np.median(residuals, axis, keepdims=True)
            residuals -= medians
            effects += medians.ravel()
            overall += np.median(others)
            others -= np.median(others)
        total = np.abs(residuals).sum()
        if total == 0 or abs(1 - previous / total) < 0.01:
            break
        previous = total
    return overall + columns, rows


@pytest.mark.parametrize(("arrays", "probes"), [(1, 1), (1, 11), (5, 1), (2, 2), (9, 4), (70, 11)])
def test_blocks_are_polished_as_each_probe_set_alone(arrays, probes):
    values = np.random.default_rng(3).standard_t(2, (30, arrays, probes))
    for table, expression, effects in zip(values, *median_polish(values), strict=True):
        np.testing.assert_allclose(
            np.r_[expression, effects], np.r_[tukey_polish(table.T)], 0, 1e-12
        )
