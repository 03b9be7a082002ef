"""The counts and sizes that section 4.2 of Lausser et al. reports, computed from our results."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from invarix.models.registry import INVARIANCES, NORMS

PAPER_DATASETS = 27
BEST_INVARIANT = "best invariant"
# The datasets that the first model wins and loses against the second. The rest are ties.
_PAPER_COUNTS = {
    "svm-l2-none": {
        **{"knn-1": (25, 2), "knn-3": (25, 2), "knn-5": (26, 1)},
        **{"forest-100": (19, 7), "forest-200": (20, 6), "forest-300": (19, 6)},
        "forest-1000": (18, 7),
        **{f"autoencoder-{units}": (25, 2) for units in (100, 500, 1000)},
    },
    "svm-l1-none": {
        **{"knn-1": (19, 7), "knn-3": (21, 6), "knn-5": (20, 7)},
        **{f"forest-{trees}": (12, 15) for trees in (100, 200, 300)},
        "forest-1000": (11, 16),
        **{f"autoencoder-{units}": (26, 1) for units in (100, 500, 1000)},
    },
    "svm-l2-scale": {"svm-l2-none": (4, 9)},
    "svm-l2-shift": {"svm-l2-none": (0, 10)},
    "svm-l2-affine": {"svm-l2-none": (6, 9)},
    "svm-l2-monotone": {"svm-l2-none": (0, 25)},
    "svm-l1-scale": {"svm-l1-none": (14, 11)},
    "svm-l1-shift": {"svm-l1-none": (18, 9)},
    "svm-l1-affine": {"svm-l1-none": (14, 13)},
    "svm-l1-monotone": {"svm-l1-none": (4, 23)},
}
PAPER_MATCHED = {"l2": 20, "l1": 21}  # datasets where some invariant SVM equals or beats `none`
# The least and the greatest mean signature over the datasets: in genes, and in percent of them.
_PAPER_SIGNATURES = {
    "svm-l1-none": (7.36, 104.65, 0.06, 0.51),
    "svm-l1-scale": (9.93, 102.76, 0.07, 0.50),
    "svm-l1-shift": (9.57, 105.08, 0.07, 0.86),
    "svm-l1-affine": (11.04, 103.37, 0.07, 0.51),
}


class Contest(NamedTuple):
    model: str
    against: str
    wins: int
    ties: int
    losses: int
    mean_difference: float  # in accuracy, over the datasets
    standard_error: float
    paper_wins: int | None = None
    paper_ties: int | None = None
    paper_losses: int | None = None

    @property
    def datasets(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def among_svms(self) -> bool:
        return self.against.startswith("svm-")

    @property
    def paper_share(self) -> float:
        """Of the paper's datasets, those won or tied."""
        if self.model == BEST_INVARIANT:
            return PAPER_MATCHED[self.against.split("-")[1]] / PAPER_DATASETS
        return math.nan if self.paper_losses is None else 1 - self.paper_losses / PAPER_DATASETS


class SignatureRange(NamedTuple):
    model: str
    fewest: float
    most: float
    least_percent: float
    most_percent: float
    paper_fewest: float
    paper_most: float
    paper_least_percent: float
    paper_most_percent: float


def by_model(summary: pd.DataFrame, column: str) -> pd.DataFrame:
    """Datasets x models, both in the order of the config."""
    table = summary.pivot(index="dataset", columns="model", values=column)
    return table.reindex(index=summary["dataset"].unique(), columns=summary["model"].unique())


def contests(summary: pd.DataFrame) -> Iterator[Contest]:
    """Each standard SVM against the other models, and each invariant SVM against its standard."""
    accuracy = by_model(summary, "accuracy")
    for norm in NORMS:
        standard, *invariants = (f"svm-{norm}-{invariance}" for invariance in INVARIANCES)
        if standard not in accuracy:
            continue
        present = [model for model in invariants if model in accuracy]
        pairs = [(standard, other) for other in accuracy if not other.startswith("svm-")]
        for model, against in pairs + [(model, standard) for model in present]:
            yield _contest(model, against, accuracy[model] - accuracy[against])
        if present:
            lead = accuracy[present].max(axis=1) - accuracy[standard]
            yield _contest(BEST_INVARIANT, standard, lead)


def _contest(model: str, against: str, lead: pd.Series) -> Contest:
    counts = int((lead > 0).sum()), int((lead == 0).sum()), int((lead < 0).sum())
    ours = Contest(model, against, *counts, float(lead.mean()), float(lead.sem()))
    if against not in _PAPER_COUNTS.get(model, {}):
        return ours
    wins, losses = _PAPER_COUNTS[model][against]
    ties = PAPER_DATASETS - wins - losses
    return ours._replace(paper_wins=wins, paper_ties=ties, paper_losses=losses)


def share_error(count: int, total: int) -> float:
    """The standard error of count / total, by Agresti and Coull: never zero for a clean sweep."""
    share = (count + 2) / (total + 4)
    return math.sqrt(share * (1 - share) / (total + 4))


def signature_ranges(summary: pd.DataFrame, features: pd.Series) -> Iterator[SignatureRange]:
    """`features` holds each dataset's number of features."""
    sizes = by_model(summary, "features")
    for model, paper in _PAPER_SIGNATURES.items():
        if model in sizes:
            genes, percent = sizes[model], 100 * sizes[model] / features
            yield SignatureRange(
                model, genes.min(), genes.max(), percent.min(), percent.max(), *paper
            )


def vc_dimensions(features: int) -> dict[str, int]:
    """Theorem 2.14 of Lausser et al. For `monotone`, an upper bound."""
    return {
        "none": features + 1,
        "scale": features,
        "shift": features,
        "affine": features - 1,
        "monotone": max(1, features * (features - 1)).bit_length() - 1,
    }
