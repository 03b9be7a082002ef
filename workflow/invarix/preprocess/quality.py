"""Checks of each sample against the others. They use no label, and no sample is dropped for one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from invarix.arrays import Floats, Mask
from invarix.dataset import Dataset
from invarix.preprocess.impute import gene_medians
from invarix.preprocess.normalise import Preprocessing, default_transform

QUALITY_COLUMNS = (
    *("sample", "label", "depth", "genes_detected", "missing", "rle_median", "rle_iqr"),
    *("correlation", "near_copies", "flags"),
)
WELL_COUNTED = 10  # reads; with fewer, a gene's value says more of the depth than of the sample
_MOST_FOR_MEDIANS = 500  # samples
_FAR = 5 * 1.4826  # five standard deviations, in median absolute deviations


@dataclass(frozen=True)
class Quality:
    measures: dict[str, Floats]  # per sample, by column; only those that apply to the scale
    flags: dict[str, Mask]

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Each study is checked by itself."""
        studies = np.array(dataset.studies or [""] * len(dataset.samples))
        members = [np.flatnonzero(studies == study) for study in np.unique(studies)]
        parts = [cls._of_one(dataset.take_samples(rows.tolist())) for rows in members]
        order = np.argsort(np.concatenate(members))

        def joined(columns: list[dict[str, Any]]) -> dict[str, Any]:
            return {
                name: np.concatenate([own[name] for own in columns])[order] for name in columns[0]
            }

        return cls(
            joined([part.measures for part in parts]), joined([part.flags for part in parts])
        )

    @classmethod
    def _of_one(cls, dataset: Dataset) -> Self:
        """Sample by sample, so that no second matrix is held."""
        steps = Preprocessing(dataset.scale, dataset.normalise, default_transform(dataset.scale))
        typical = gene_medians(steps.apply(_spread_of(dataset.matrix)))
        logged = (steps.apply(sample[None])[0] for sample in dataset.matrix)
        correlation, *quartiles = np.array([_compared(sample, typical) for sample in logged]).T
        measures, flags = _of_counts(dataset.matrix) if dataset.holds_reads else _of_rle(*quartiles)
        measures |= {"correlation": correlation, "missing": np.isnan(dataset.matrix).sum(axis=1)}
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


def relative_depths(dataset: Dataset) -> dict[str, float]:
    """Each sample's median ratio to the typical one, which a few abundant genes cannot move."""
    if not dataset.holds_reads:
        return {}
    typical = gene_medians(_spread_of(dataset.matrix))
    counted = np.flatnonzero(typical >= min(WELL_COUNTED, np.nanmax(typical)))
    ratios = ((sample[counted] + 0.5) / (typical[counted] + 0.5) for sample in dataset.matrix)
    depths = (float(_quantiles(own[~np.isnan(own)], [0.5])[0]) for own in ratios)
    return dict(zip(dataset.samples, depths, strict=True))


def _of_counts(counts: Floats) -> tuple[dict[str, Floats], dict[str, Mask]]:
    depth, detected = np.array([(np.nansum(c).round(), np.sum(c >= 1)) for c in counts], int).T
    flags = {
        "low depth": depth < np.median(depth) / 5,
        "few genes detected": _far_above(-detected, by=np.median(detected) / 4),
    }
    return {"depth": depth, "genes_detected": detected}, flags


def _of_rle(
    lower: Floats, level: Floats, upper: Floats
) -> tuple[dict[str, Floats], dict[str, Mask]]:
    """From the quartiles of each sample's relative log expression (Brettschneider et al. 2008)."""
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


def _spread_of(samples: Floats) -> Floats:
    return samples[
        np.linspace(0, len(samples) - 1, min(len(samples), _MOST_FOR_MEDIANS), dtype=int)
    ]


def _compared(sample: Floats, typical: Floats) -> list[float]:
    """The correlation of the two, zero if one is flat, and the quartiles of their differences."""
    differences = sample - typical
    if (unknown := np.isnan(differences)).any():
        sample, typical, differences = (
            values[~unknown] for values in (sample, typical, differences)
        )
    if not len(sample):
        return [0.0] * 4
    sample, typical = sample - sample.mean(), typical - typical.mean()
    lengths = np.linalg.norm(sample) * np.linalg.norm(typical)
    correlation = float(sample @ typical / lengths) if lengths else 0.0
    return [correlation, *_quantiles(differences, [0.25, 0.5, 0.75])]


def _quantiles(values: Floats, shares: list[float]) -> Floats:
    ordered = np.sort(values) if len(values) else np.zeros(1)
    at = np.multiply(shares, len(ordered) - 1)
    below, above = ordered[np.floor(at).astype(int)], ordered[np.ceil(at).astype(int)]
    return below + at % 1 * (above - below)
