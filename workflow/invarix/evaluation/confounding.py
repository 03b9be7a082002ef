"""Whether something technical gives the class away: a batch, a date, the depth, a sample check."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import numpy as np

from invarix.arrays import Floats, Indices
from invarix.dataset import Dataset
from invarix.evaluation.metrics import majority_accuracy
from invarix.evaluation.permutation import LabelShuffler
from invarix.evaluation.splits import group_codes
from invarix.preprocess.fields import may_be_blank
from invarix.preprocess.groups import strata_of
from invarix.preprocess.normalise import relative_ranks
from invarix.preprocess.quality import Quality

CONFOUNDING_COLUMNS = (
    *("batches", "cramers_v", "p_value", "confounded", "statement"),
    *("field", "kind", "tracks_class", "balanced_accuracy"),
)
_SHUFFLES, _BLOCKS = 999, 20  # the blocks bound the memory
_LEVEL = 0.05
_UNASKED_LEVEL = 0.01  # stricter, since many things are tested that nobody suspected
_DEPTH_THAT_MATTERS = 0.8  # one class's depth as a share of another's
_CLOSELY = 0.6  # of the way from chance to perfect, for a sample check
_MEASURES = {
    "genes_detected": "The number of genes detected",
    "rle_median": "The samples' overall level (RLE median)",
    "rle_iqr": "The samples' spread (RLE interquartile range)",
}
_FLAGS = {"outlier": "Being an outlier", "near-copy": "Being a near-copy"}
_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%y", "%m/%d/%Y", "%d/%m/%y", "%d/%m/%Y"),
    *("%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%d-%b-%y", "%d-%b-%Y"),
)
_UNKNOWN_SUBJECTS = {
    "field": "unknown subjects",
    "kind": "subjects",
    "confounded": "yes",
    "statement": "Several samples come from one subject, and no field says which. A model may "
    "have recognised the subjects in place of the class. Name their field under `group:`.",
}

Row = dict[str, Any]


def confounding_rows(dataset: Dataset, quality: Quality, seed: int) -> list[Row]:
    """The declared batch first; then the other technical fields, the depth and the checks."""
    test, chance = _Association(dataset, seed), 1 / len(dataset.classes)
    rows = [*_field_rows(dataset, test)]
    if dataset.ungrouped_subjects:
        rows.append(_UNKNOWN_SUBJECTS)
    if dataset.depths:
        rows.append(_depth_row(dataset, test))
    for name, words in _MEASURES.items():
        if name in quality.measures:
            rows.append(_check_row(name, words, test.of_numbers(quality.measures[name]), chance))
    for name, words in _FLAGS.items():
        if 0 < quality.flags[name].mean() < 1:
            row = test.of_levels(quality.flags[name].astype(np.intp))
            rows.append(_check_row(name, words, row, chance))
    return rows


class _Association:
    """Permutation tests of a variable against the class, all on the same shuffles.

    Each also gives the best balanced accuracy that a rule on that variable alone reaches.
    """

    def __init__(self, dataset: Dataset, seed: int) -> None:
        self._codes, self._classes = dataset.codes, len(dataset.classes)
        shuffler = LabelShuffler(self._codes, group_codes(dataset.groups, len(self._codes)))
        shuffles = shuffler.shuffled(np.random.default_rng(seed), _SHUFFLES)
        self._labellings = np.vstack([self._codes, shuffles])

    def table(self, levels: Indices) -> Indices:
        """Levels x classes: the number of samples."""
        return self._tables(levels, self._codes[None])[0]

    def _tables(self, levels: Indices, labellings: Indices) -> Indices:
        size = (levels.max() + 1) * self._classes
        cells = levels * self._classes + labellings + size * np.arange(len(labellings))[:, None]
        counts = np.bincount(cells.ravel(), minlength=size * len(labellings))
        return counts.reshape(len(labellings), -1, self._classes)

    def of_levels(self, levels: Indices) -> Row:
        table, blocks = self.table(levels), np.array_split(self._labellings, _BLOCKS)
        strengths = np.concatenate([_cramers_v(self._tables(levels, block)) for block in blocks])
        found = (table / table.sum(axis=0)).max(axis=1)
        return {
            "batches": len(table),
            "cramers_v": float(strengths[0]),
            "p_value": _p_value(strengths),
            "balanced_accuracy": float(found.sum() / self._classes),
        }

    def of_numbers(self, values: Floats) -> Row:
        """By Kruskal and Wallis's statistic. A rule cuts the range into one stretch per class."""
        ranks = relative_ranks(values[None].astype(float))[0] - 0.5
        table = self.table(np.unique(values, return_inverse=True)[1])
        found = np.vstack([np.zeros(self._classes), (table / table.sum(axis=0)).cumsum(axis=0)])
        best = found.max(axis=1, keepdims=True)  # up to each value, with the stretches so far
        for _ in range(self._classes - 1):
            best = (found + np.maximum.accumulate(best - found)).max(axis=1, keepdims=True)
        members = (self._labellings == code for code in range(self._classes))
        spreads = np.sum([(own @ ranks) ** 2 / own.sum(axis=1) for own in members], axis=0)
        return {
            "p_value": _p_value(spreads),
            "balanced_accuracy": float(best[-1, 0] / self._classes),
        }


def _p_value(statistics: Floats) -> float:
    """The first is that of the real labels."""
    return float(np.mean(statistics >= statistics[0] - 1e-12))


def _cramers_v(tables: Indices) -> Floats:
    samples = tables[0].sum()
    expected = tables.sum(axis=2, keepdims=True) * tables.sum(axis=1, keepdims=True) / samples
    chi_squares = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    return np.sqrt(chi_squares / samples / (min(tables.shape[1:]) - 1))


def _field_rows(dataset: Dataset, test: _Association) -> Iterator[Row]:
    if dataset.studies:  # the folds are the studies, so nothing within one can help a model
        levels = group_codes(dataset.studies, len(dataset.studies))
        yield _field_row("study", test.of_levels(levels), test.table(levels))
        return
    seen = []
    if declared := dataset.sample_table.get("batch"):
        seen.append(group_codes(declared, len(declared)))
        yield {"field": "batch", "kind": "batch", **_batch_row(dataset, test, seen[0])}
    for name, cells in strata_of(dataset).items():
        levels = group_codes(cells, len(cells))
        is_fine_grained = levels.max() >= len(cells) / 2
        if is_fine_grained and (order := _as_numbers(dataset.fields[name])) is not None:
            yield _field_row(name, test.of_numbers(order))
        elif 0 < levels.max() < len(cells) - 1 and not any((levels == s).all() for s in seen):
            seen.append(levels)
            yield _field_row(name, test.of_levels(levels), test.table(levels))


def _isolated(table: Indices) -> list[int]:
    """The classes that share no level with another class."""
    unmixed = np.count_nonzero(table, axis=1) == 1
    return [code for code, own in enumerate(table.T) if unmixed[own > 0].all()]


def _batch_row(dataset: Dataset, test: _Association, batches: Indices) -> Row:
    table = test.table(batches)
    if len(table) == 1:
        statement = "All samples are of one batch, so the effect of batches cannot be measured."
        return {"batches": 1, **_finding(False, statement)}
    row = test.of_levels(batches)
    isolated = [dataset.classes[code] for code in _isolated(table)]
    if len(isolated) == len(dataset.classes):
        return row | _finding(
            True,
            "Batch and class are completely confounded: no batch holds more than one class. These "
            "data cannot tell the classes from the batches, so the accuracy may be a batch effect.",
        )
    if not isolated and row["p_value"] > _LEVEL:
        return row | _finding(False, "There is no sign that batch and class are confounded.")
    return row | _finding(
        True,
        "Batch and class are confounded: the batch alone names the class of "
        f"{table.max(axis=1).sum() / len(batches):.0%} of the samples, against "
        f"{majority_accuracy(dataset.codes):.0%} for always naming the largest class. "
        + "".join(f"Class '{name}' shares no batch with another class. " for name in isolated)
        + "Cross-validation may reward batch effects; leaving out whole batches is the "
        "harder test.",
    )


def _field_row(name: str, row: Row, table: Indices | None = None) -> Row:
    """`table` is levels x classes, unless the field was taken as numbers."""
    is_isolated = table is not None and bool(_isolated(table))
    # A small cohort cannot reach the stricter level, or any, however complete the confounding.
    is_the_class = table is not None and np.count_nonzero(table) == len(table) == table.shape[1]
    tracks = is_the_class or row["p_value"] <= (_LEVEL if is_isolated else _UNASKED_LEVEL)
    statement = _statement(f"The field '{name}'", row, tracks)
    if tracks:
        statement += " A model may have learnt it in place of the class."
    if tracks and is_isolated:
        statement += " A class shares none of its values with another, so no test can tell."
    kind = "batch" if tracks and is_isolated else "field"
    return row | {"field": name, "kind": kind, **_finding(tracks, statement)}


def _depth_row(dataset: Dataset, test: _Association) -> Row:
    depth = np.array([dataset.depths[sample] for sample in dataset.samples])
    row = test.of_numbers(depth)
    medians = np.array([np.median(depth[dataset.codes == c]) for c in range(len(dataset.classes))])
    ratio = medians.min() / medians.max()
    tracks = bool(row["p_value"] <= _UNASKED_LEVEL and ratio <= _DEPTH_THAT_MATTERS)
    statement = _statement("Sequencing depth", row, tracks)
    if tracks:
        statement += (
            f" Samples of '{dataset.classes[medians.argmin()]}' have about {ratio:.0%} of the "
            f"depth of '{dataset.classes[medians.argmax()]}', which a model can see in the weakly "
            "expressed genes even after normalising."
        )
    return row | {"field": "depth", "kind": "depth", **_finding(tracks, statement)}


def _check_row(name: str, words: str, row: Row, chance: float) -> Row:
    """Biology moves these too, as tumours vary more than healthy tissue, so they only inform."""
    is_close = row["balanced_accuracy"] >= chance + _CLOSELY * (1 - chance)
    tracks = is_close and row["p_value"] <= _UNASKED_LEVEL
    finding = _finding(tracks, _statement(words, row, tracks))
    return row | finding | {"field": name, "kind": "check", "confounded": "no"}


def _statement(subject: str, row: Row, tracks: bool) -> str:
    if not tracks:
        return f"{subject} does not clearly track the class."
    alone = row["balanced_accuracy"]
    return f"{subject} tracks the class: alone, it gives a balanced accuracy of {alone:.0%}."


def _finding(tracks: bool, statement: str) -> Row:
    answer = "yes" if tracks else "no"
    return {"confounded": answer, "tracks_class": answer, "statement": statement}


def _as_numbers(cells: list[str]) -> Floats | None:
    """Numbers or dates, with the median for a blank. None for any other text."""

    def day(pattern: str) -> Callable[[str], float]:
        return lambda cell: datetime.strptime(re.split(r"\s|T(?=\d)", cell)[0], pattern).toordinal()

    for parse in (float, *map(day, _DATE_FORMATS)):
        try:
            values = np.array([np.nan if may_be_blank(c) else parse(c.strip()) for c in cells])
        except ValueError:
            continue
        return np.where(np.isnan(values), np.nanmedian(values), values)
    return None
