"""Checks of each sample against the others. They use no label, and no sample is dropped for one."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from invarix.arrays import Floats, Mask
from invarix.dataset import Dataset
from invarix.preprocess.normalise import Preprocessing, default_transform

QUALITY_COLUMNS = (
    *("sample", "label", "depth", "genes_detected", "missing", "rle_median", "rle_iqr"),
    *("correlation", "near_copies", "flags"),
)
WELL_COUNTED = 10  # reads; with fewer, a gene's value says more of the depth than of the sample
_FAR = 5 * 1.4826  # five standard deviations, in median absolute deviations


@dataclass(frozen=True)
class Quality:
    measures: dict[str, Floats]  # per sample, by column; only those that apply to the scale
    flags: dict[str, Mask]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        steps = Preprocessing(dataset.scale, dataset.normalise, default_transform(dataset.scale))
        logged = steps.apply(dataset.matrix)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            typical = _median(logged, axis=0)
            if dataset.scale == "counts":
                measures, flags = _of_counts(dataset.matrix)
            else:
                measures, flags = _relative_log_expression(logged, typical)
            measures["correlation"] = np.array([_correlation(row, typical) for row in logged])
        measures["missing"] = np.isnan(dataset.matrix).sum(axis=1)
        unlikeness = 1 - measures["correlation"]
        flags["outlier"] = _far_above(unlikeness, by=2 * np.median(unlikeness))
        flags["near-copy"] = np.isin(dataset.samples, [s for ids in dataset.copies for s in ids])
        return cls(measures, flags)

    def rows(self, dataset: Dataset) -> list[dict[str, Any]]:
        others: dict[str, set[str]] = {sample: set() for sample in dataset.samples}
        for ids in dataset.copies:
            for sample in ids:
                others[sample] |= set(ids) - {sample}
        return [
            {
                "sample": sample,
                "label": dataset.labels[row],
                **{name: round(values[row].item(), 6) for name, values in self.measures.items()},
                "near_copies": "; ".join(sorted(others[sample])),
                "flags": "; ".join(flag for flag, raised in self.flags.items() if raised[row]),
            }
            for row, sample in enumerate(dataset.samples)
        ]


def relative_depth(counts: Floats) -> Floats:
    """The median ratio to the typical sample, which a few abundant genes cannot move."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        typical = _median(counts, axis=0)
        counted = typical >= min(WELL_COUNTED, np.nanmax(typical))
        return np.nan_to_num(_median((counts[:, counted] + 0.5) / (typical[counted] + 0.5), axis=1))


def _of_counts(counts: Floats) -> tuple[dict[str, Floats], dict[str, Mask]]:
    depth, detected = np.rint(np.nansum(counts, axis=1)).astype(int), (counts >= 1).sum(axis=1)
    flags = {
        "low depth": depth < np.median(depth) / 5,
        "few genes detected": _far_above(-detected, by=np.median(detected) / 4),
    }
    return {"depth": depth, "genes_detected": detected}, flags


def _relative_log_expression(
    logged: Floats, typical: Floats
) -> tuple[dict[str, Floats], dict[str, Mask]]:
    """RLE (Brettschneider et al. 2008): each sample's differences from the genes' medians."""
    quartiles = [np.nanpercentile(sample - typical, [25, 50, 75]) for sample in logged]
    lower, level, upper = np.transpose(quartiles)
    spread = upper - lower
    usual = float(np.median(spread))
    flags = {
        "unusual level": _far_above(level, by=usual) | _far_above(-level, by=usual),
        "unusual spread": _far_above(spread, by=usual),
    }
    return {"rle_median": level, "rle_iqr": spread}, flags


def _far_above(values: Floats, by: float) -> Mask:
    """Far from the median by the cohort's own scatter, and by at least `by`, so that it matters."""
    excess = values - np.median(values)
    return excess > max(_FAR * np.median(np.abs(excess)), by, 1e-9)


def _median(values: Floats, axis: int) -> Floats:
    return (np.nanmedian if np.isnan(values).any() else np.median)(values, axis=axis)


def _correlation(sample: Floats, typical: Floats) -> float:
    """Zero for a sample whose values are all the same."""
    measured = ~np.isnan(sample)
    return float(np.nan_to_num(np.corrcoef(sample[measured], typical[measured])[0, 1]))
