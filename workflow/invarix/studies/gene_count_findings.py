"""What the study measured on one dataset, as it passes from the experiments to the page."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias

import pandas as pd

from invarix.store import read_store, write_store

Rows: TypeAlias = list[dict[str, Any]]

FEW_PAIRS = 18  # the most that 38 training samples allow the plain Fisher discriminant
STEPS = 3  # of the wrapper


@dataclass
class Findings:
    dataset: str
    class_sizes: dict[str, int]
    features: int
    preprocessing: str
    citation: str
    notes: list[str]
    inputs: dict[str, str]
    # Per protocol: draws, and in the first of them training and tested samples and majority_errors.
    protocols: dict[str, dict[str, int]] = field(default_factory=dict)
    errors: Rows = field(default_factory=list)  # protocol, draw, classifier, pairs, errors, tested
    costs: Rows = field(default_factory=list)  # the same of the mixed SVM, with C for classifier
    wrapper_class: str = ""  # the class that the wrapper tells from the rest
    wrapper: Rows = field(default_factory=list)  # selection, draw and each step's description
    models: Rows = field(default_factory=list)  # genes, gene, errors: every model of the first draw
    paper_genes: dict[str, dict[str, float]] = field(default_factory=dict)  # on Golub alone

    @property
    def is_wide(self) -> bool:
        """Whether genes outnumber training samples: the paper's "insufficient samples"."""
        return self.features > self.protocols["mixed"]["training"]

    @property
    def main_protocol(self) -> str:
        return "independent" if "independent" in self.protocols else "mixed"

    def save(self, path: str | Path) -> None:
        write_store(path, vars(self), {})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls(**read_store(path)[0])


def fisher_limit(training: int) -> int:
    """The most pairs that are fewer genes than there are training samples."""
    return max((training - 1) // 2, 1)


def totals(rows: Rows) -> pd.DataFrame:
    """Errors and tested samples summed over the draws, and their ratio `rate`."""
    cells = pd.DataFrame(rows).groupby(["protocol", "classifier", "pairs"], sort=False)
    sums = cells.agg(errors=("errors", "sum"), tested=("tested", "sum"), draws=("draw", "size"))
    return sums.assign(rate=sums.errors / sums.tested).reset_index()


def rates(rows: Rows, protocol: str) -> pd.DataFrame:
    """Pairs x classifiers: the error rate under one protocol."""
    cells = totals(rows)
    return cells[cells.protocol == protocol].pivot_table("rate", "pairs", "classifier", sort=False)
