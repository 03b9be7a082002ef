"""Whether the batch gives the class away."""

from typing import Any

import numpy as np

from invarix.arrays import Indices
from invarix.dataset import Dataset
from invarix.evaluation.metrics import majority_accuracy
from invarix.evaluation.shuffling import LabelShuffler
from invarix.evaluation.splits import group_codes

CONFOUNDING_COLUMNS = ("batches", "cramers_v", "p_value", "confounded", "statement")
_SHUFFLES = 999
_LEVEL = 0.05


def confounding_row(dataset: Dataset, seed: int) -> dict[str, Any]:
    """Cramér's V of batch and class, its permutation p-value, and what they mean."""
    codes = dataset.codes
    batches = group_codes(dataset.samples["batch"], len(codes))
    table = _cross_table(batches, codes)
    if len(table) == 1:
        statement = "All samples are of one batch, so the effect of batches cannot be measured."
        return {"batches": 1, "confounded": "no", "statement": statement}

    strength = _cramers_v(table)
    shuffler = LabelShuffler(codes, group_codes(dataset.samples.get("group"), len(codes)))
    random = np.random.default_rng(seed)
    null = [_cramers_v(_cross_table(batches, shuffler.shuffled(random))) for _ in range(_SHUFFLES)]
    p_value = (sum(value >= strength - 1e-12 for value in null) + 1) / (_SHUFFLES + 1)

    unmixed = np.count_nonzero(table, axis=1) == 1
    isolated = [f"'{name}'" for name, own in zip(dataset.classes, table.T, strict=True)
                if unmixed[own > 0].all()]  # fmt: skip
    if unmixed.all():
        statement = (
            "Batch and class are completely confounded: no batch holds more than one class. These "
            "data cannot tell the classes from the batches, so the accuracy may be a batch effect."
        )
    elif isolated or p_value <= _LEVEL:
        statement = (
            "Batch and class are confounded: the batch alone names the class of "
            f"{table.max(axis=1).sum() / len(codes):.0%} of the samples, against "
            f"{majority_accuracy(codes):.0%} for always naming the largest class. "
            + "".join(f"Class {name} shares no batch with another class. " for name in isolated)
            + "Cross-validation may reward batch effects; leaving out whole batches is the "
            "harder test."
        )
    else:
        statement = "There is no sign that batch and class are confounded."
    return {
        "batches": len(table),
        "cramers_v": strength,
        "p_value": p_value,
        "confounded": "yes" if isolated or p_value <= _LEVEL else "no",
        "statement": statement,
    }


def _cross_table(batches: Indices, codes: Indices) -> Indices:
    table = np.zeros((batches.max() + 1, codes.max() + 1), np.intp)
    np.add.at(table, (batches, codes), 1)
    return table


def _cramers_v(table: Indices) -> float:
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    chi_square = ((table - expected) ** 2 / expected).sum()
    return float(np.sqrt(chi_square / table.sum() / (min(table.shape) - 1)))
