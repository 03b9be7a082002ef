"""Does RMA fitted on all arrays, held-out ones too, lift accuracy above frozen RMA in each fold?

Run with `python -m benchmarks.rma_leak`. The reference data has the CEL files of six labelled
arrays. So two kinds of larger cohort follow: real ones as probe-set values, which can test only the
quantile target, and ones made from the six, which test the probe effects too.
"""

import struct
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from benchmarks.harness import SHARED_DATA, real_cohort
from invarix.arrays import Floats, Indices, Split
from invarix.io.affymetrix.cel import read_cel
from invarix.io.affymetrix.cel_files import CelFile
from invarix.io.affymetrix.chip_layout import ChipLayout, read_layout
from invarix.preprocess.rma.fit import fit_rma
from invarix.preprocess.rma.frozen import freeze, summarise

STUDY = SHARED_DATA / "affy" / "gse12654_u95av2"
CLASSIFIERS = {
    "SVM": SVC(kernel="linear"),
    "best 50, SVM": make_pipeline(SelectKBest(k=50), SVC(kernel="linear")),
}
UNNORMALISED = ("aml_gse2191", "borovecki", "shipp", "singh", "welsh")  # all that are linear
FLOOR = 20  # of their intensities, some of which are negative
COHORTS, FOLDS = 50, 3
PROBE_SETS, CHANGED = 500, 50  # on a made chip, and how many of them differ between the classes
SPREAD_OF_SETS, SPREAD_OF_CELLS = 0.3, 0.15  # the noise that is added, in log2
CASES = ((12, 0.0), (12, 0.3), (30, 0.2))  # arrays, and the difference between the classes in log2

Values = Callable[[tuple[int, ...]], Floats]  # of all arrays, with only these rows fitted


def accuracies(values: Values, codes: Indices, splits: Iterable[Split]) -> Floats:
    """Classifiers x (fitted on all, frozen) x arrays: the share of right held-out calls."""
    together = values(tuple(range(len(codes))))
    right, calls = np.zeros((len(CLASSIFIERS), 2, len(codes))), np.zeros(len(codes))
    for train, test in splits:
        ways = enumerate((together, values(tuple(train))))
        for (i, model), (j, X) in product(enumerate(CLASSIFIERS.values()), ways):
            right[i, j, test] += model.fit(X[train], codes[train]).predict(X[test]) == codes[test]
        calls[test] += 1
    return right / calls


def by_rma(files: list[CelFile], layout: ChipLayout) -> Values:
    @cache
    def values(train: tuple[int, ...]) -> Floats:
        fit = fit_rma([files[row] for row in train], layout)
        frozen, fitted = freeze(fit), dict(zip(train, fit.expression, strict=True))
        return np.array(
            [fitted[i] if i in fitted else summarise(file, frozen) for i, file in enumerate(files)]
        )

    return values


def by_quantiles(intensities: Floats) -> Values:
    ordered, ranks = np.sort(intensities), rankdata(intensities, axis=1) - 1

    def values(train: tuple[int, ...]) -> Floats:
        target = ordered[list(train)].mean(axis=0)
        return np.log2(np.interp(ranks, np.arange(len(target)), target).clip(FLOOR))

    return values


def mixed_pairs(codes: Indices) -> Iterable[Split]:
    rows = np.arange(len(codes))
    for pair in map(np.array, product(rows[codes == 0], rows[codes == 1])):
        yield np.delete(rows, pair), pair


def made_cohort(
    real: Floats, layout: ChipLayout, codes: Indices, difference: float, seed: int
) -> tuple[list[CelFile], ChipLayout]:
    """Arrays that vary as the real ones do (`real` is arrays x cells, log2), with added noise."""
    random = np.random.default_rng(seed)
    chosen = np.sort(random.choice(len(layout.sizes), PROBE_SETS, replace=False))
    sizes = layout.sizes[chosen]
    logs = real[:, np.repeat(np.isin(np.arange(len(layout.sizes)), chosen), layout.sizes)]
    weights = random.normal(size=(len(codes), len(real))) / np.sqrt(len(real) - 1)
    by_set = random.normal(0, SPREAD_OF_SETS, (len(codes), PROBE_SETS))
    by_set[:, :CHANGED] += np.outer(codes, difference * random.choice([-1, 1], CHANGED))
    logs = logs.mean(axis=0) + weights @ (logs - logs.mean(axis=0)) + by_set.repeat(sizes, axis=1)
    logs += random.normal(0, SPREAD_OF_CELLS, logs.shape)
    count = logs.shape[1]
    names = [layout.probe_sets[at] for at in chosen]
    cells = np.arange(count, dtype=np.int32)
    made = replace(layout, columns=count, rows=1, probe_sets=names, sizes=sizes, cells=cells)
    return [_binary_cel(np.exp2(array)) for array in logs], made


def _binary_cel(intensities: Floats) -> CelFile:
    header, count = b"DatHeader= HG_U95Av2.1sq ", len(intensities)
    records = np.zeros(count, "<f4, <f4, <i2")
    records["f0"] = intensities
    start = struct.pack("<6i", 64, 4, 1, count, count, len(header)) + header + bytes(24)
    return CelFile("made.CEL", "made.CEL", lambda: start + records.tobytes())


def _show(data: str, found: Floats) -> None:
    """The standard error is over the last axis: the real arrays, or the made cohorts."""
    cells = []
    for together, frozen in 100 * found:
        lift = together - frozen
        error = lift.std(ddof=1) / np.sqrt(len(lift))
        cells += [f"{frozen.mean():.1f}", f"{lift.mean():+.2f} ± {error:.2f}"]
    print(f"| {data} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    print("| Arrays |", *(f"{name}: frozen (%) | Lift |" for name in CLASSIFIERS))
    print("|---" * (1 + 2 * len(CLASSIFIERS)) + "|")
    sheet = pd.read_csv(STUDY / "labels.tsv", sep="\t")
    files = [CelFile.on_disk(STUDY / "cel" / name) for name in sheet["file"]]
    layout = read_layout(STUDY / "layout" / "hgu95av2hsentrezgcdf.rda")
    values, codes = by_rma(files, layout), pd.factorize(sheet["class"])[0]
    _show("6 real, true classes", accuracies(values, codes, mixed_pairs(codes)))
    halves = [np.isin(range(6), half).astype(np.intp) for half in combinations(range(5), 3)]
    found = [accuracies(values, half, mixed_pairs(half)) for half in halves]
    _show("6 real, all 10 divisions", np.mean(found, axis=0))

    found = []
    for name in UNNORMALISED:
        X, samples = real_cohort(name)
        codes = pd.factorize(samples["label"])[0]
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
        found.append(accuracies(by_quantiles(X), codes, folds.split(X, codes)))
        _show(f"{len(X)} real of {name}, quantiles only", found[-1])
    pooled = np.concatenate(found, axis=2)
    _show(f"{pooled.shape[2]} real together, quantiles only", pooled)

    real = np.log2([read_cel(file).intensities[layout.cells] for file in files])
    for case, (arrays, difference) in enumerate(CASES):
        codes, found = np.arange(arrays) % 2, []
        splits = list(StratifiedKFold(FOLDS).split(codes, codes))
        for seed in range(case * COHORTS, (case + 1) * COHORTS):
            values = by_rma(*made_cohort(real, layout, codes, difference, seed))
            found.append(accuracies(values, codes, splits).mean(axis=2))
        _show(f"{arrays} made, difference {difference}", np.stack(found, axis=2))


if __name__ == "__main__":
    main()
