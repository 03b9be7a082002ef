import numpy as np
import pytest

from affy_files import SIDE, intensities, text_cdf, text_cel
from invarix.errors import InputError
from invarix.io.affymetrix.cel_files import open_cel_files
from invarix.io.affymetrix.chip_layout import read_layout
from invarix.preprocess.rma.fit import fit_rma
from invarix.preprocess.rma.frozen import freeze, restrict, summarise, summarise_path


def fitted(cel, layout):
    with open_cel_files(cel) as files:
        return fit_rma(files, read_layout(layout))


@pytest.fixture
def u95av2(shared_data):
    folder = shared_data / "affy/gse12654_u95av2"
    return sorted((folder / "cel").iterdir()), folder / "layout/hgu95av2hsentrezgcdf.rda"


@pytest.fixture
def toy(tmp_path):
    """A chip on which many cells belong to several probe sets."""
    random = np.random.default_rng(0)
    probe_sets = {f"p{n}": random.integers(SIDE**2, size=1 + n % 12) for n in range(200)}
    (tmp_path / "Toy.CDF").write_bytes(text_cdf(probe_sets))
    for seed in range(4):
        (tmp_path / f"s{seed}.CEL").write_bytes(text_cel(intensities(seed)))
    return fitted(tmp_path, tmp_path / "Toy.CDF")


def test_training_arrays_get_their_rma_values(u95av2):
    fit = fitted(*u95av2)
    names, values = summarise_path(u95av2[0], freeze(fit))
    assert names[0] == "GSM317649"
    assert np.abs(values - fit.expression).max() < 0.005
    assert np.abs(values - fit.expression).mean() < 0.0005


def test_new_array_is_near_what_rma_with_it_gives(u95av2):
    files, layout = u95av2
    alone = summarise(files[-1], freeze(fitted(files[:-1], layout)))
    assert np.median(np.abs(alone - fitted(files, layout).expression[-1])) < 0.05


def test_signature_is_small_and_unchanged(u95av2):
    fit = fitted(*u95av2)
    whole, chosen = freeze(fit), np.random.default_rng(0).choice(8551, 50, replace=False)
    names = [fit.layout.probe_sets[at] for at in chosen]
    small, cel = restrict(whole, names), u95av2[0][0]
    assert sum(array.nbytes for array in small.values()) < 110_000
    np.testing.assert_array_equal(summarise(cel, small), summarise(cel, whole)[chosen])
    np.testing.assert_array_equal(
        summarise(cel, restrict(small, names[::-1])), summarise(cel, small)[::-1]
    )


def test_shared_cells_and_independence_of_other_files(toy, tmp_path):
    together = summarise_path(tmp_path, freeze(toy))[1]
    np.testing.assert_allclose(together, toy.expression, 0, 0.005)
    np.testing.assert_array_equal(summarise(tmp_path / "s2.CEL", freeze(toy)), together[2])


def test_brighter_scan_changes_nothing(toy, tmp_path):
    (tmp_path / "bright").write_bytes(text_cel((3 * intensities(0) + 50).round(1)))
    results = [summarise(tmp_path / name, freeze(toy)) for name in ("bright", "s0.CEL")]
    np.testing.assert_array_equal(*results)


def test_no_probe_sets_give_no_values(toy, tmp_path):
    assert summarise_path(tmp_path, restrict(freeze(toy), []))[1].shape == (4, 0)


def test_refusals(toy, tmp_path):
    frozen = freeze(toy)
    (tmp_path / "other").write_bytes(text_cel(intensities(0), "Toy2"))
    with pytest.raises(InputError, match=r"other: is an array of Toy2 .* trained on Toy "):
        summarise(tmp_path / "other", frozen)
    (tmp_path / "s0.CEL.gz").write_bytes(b"")
    with pytest.raises(InputError, match="same sample name"):
        summarise_path(tmp_path, frozen)
