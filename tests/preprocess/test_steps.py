import itertools

import numpy as np
import pytest

from invarix.errors import InputError
from invarix.io.matrix import read_matrix
from invarix.preprocess.normalise import Preprocessing

ALL_STEPS = [
    Preprocessing("linear", *settings)
    for settings in itertools.product(
        ("none", "upper-quartile", "cpm"), ("none", "log2"), (False, True)
    )
]


def intensities(seed=0):
    return np.random.default_rng(seed).lognormal(2, 2, (200, 40)) - 3


def test_upper_quartile_matches_the_real_tcga_pair(shared_data):
    folder = shared_data / "rnaseq" / "tcga_legacy"
    raw = read_matrix(next(folder.glob("*.genes.results")))
    published = read_matrix(next(folder.glob("*.normalized_results")))
    ours = Preprocessing("counts", "upper-quartile").apply(raw.matrix)[0]
    columns = [raw.features.index(gene) for gene in published.features]
    np.testing.assert_allclose(ours[columns], published.matrix[0], rtol=0, atol=5.1e-5)


def test_known_values():
    X = np.array([[-3.0, 0, 1, 7, np.nan]])
    floor, signed = (Preprocessing("linear", "none", "log2", keep) for keep in (False, True))
    np.testing.assert_array_equal(floor.apply(X), [[0, 0, 1, 3, np.nan]])
    np.testing.assert_array_equal(signed.apply(X), [[-2, 0, 1, 3, np.nan]])
    per_million = Preprocessing("counts", "cpm").apply(X[:, 1:])
    np.testing.assert_array_equal(per_million, [[0, 125_000, 875_000, np.nan]])
    assert X[0, 0] == -3


@pytest.mark.parametrize("steps", ALL_STEPS, ids=str)
def test_a_sample_never_depends_on_another(steps):
    X = intensities()[:6]
    X[1], X[2, 3] = 0, np.nan
    alone = np.vstack([steps.apply(sample[None]) for sample in X])
    np.testing.assert_array_equal(steps.apply(X), alone)
    assert np.isnan(alone).sum() == 1


@pytest.mark.parametrize("invariance", ["none", "scale", "shift", "affine", "monotone"])
@pytest.mark.parametrize("steps", ALL_STEPS, ids=str)
def test_the_guarantee_holds_and_is_the_strongest_that_does(steps, invariance):
    random, X = np.random.default_rng(1), intensities()
    gain, offset = random.lognormal(0, 1.5, (200, 1)), random.normal(0, 20, (200, 1))
    changes = {
        "scale": gain * X,
        "shift": X + offset,
        "affine": gain * X + offset,
        "monotone": np.cbrt(X) + offset,
    }
    weights = random.normal(size=(40, 300))
    if invariance in ("shift", "affine"):
        weights -= weights.mean(axis=0)
    if invariance == "monotone":
        weights = np.eye(40) - np.roll(np.eye(40), 1, axis=0)
    cut = np.median(steps.apply(X) @ weights, axis=0) if invariance in ("none", "shift") else 0

    def classes(values):
        return steps.apply(values) @ weights > cut + 1e-9 * (invariance in ("none", "shift"))

    held = [name for name, changed in changes.items() if (classes(changed) == classes(X)).all()]
    assert steps.guarantee(invariance) == (held[-1] if held else "none")


@pytest.mark.parametrize("settings", [("log2", "cpm"), ("log2", "none", "log2"), ("counts", "rpk")])
def test_senseless_steps_are_refused(settings):
    with pytest.raises(InputError):
        Preprocessing(*settings)
