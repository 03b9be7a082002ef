"""What cross-validating one model on one dataset leaves behind. It needs only NumPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from invarix.arrays import Floats, Indices
from invarix.dataset import Columns, Dataset
from invarix.evaluation.metrics import Target, auc, majority_accuracy, rates
from invarix.evaluation.noise import calls_at_equal_depth
from invarix.evaluation.performance import Performance, paired_difference
from invarix.evaluation.threshold import offsets_of
from invarix.evaluation.verdict import Row, confounders, judge
from invarix.models.calibration import Calibration
from invarix.models.portable import PortableModel, call_columns, call_rows
from invarix.models.predictors import Predictor, predicted_codes
from invarix.models.registry import ModelSpec
from invarix.store import read_store, write_store

_FITTED = "fitted."
_COMPARISON = ("compared_with", "difference", "difference_low", "difference_high", "difference_p")


@dataclass(frozen=True)
class HeldOut:
    dataset: str
    model: ModelSpec
    classes: list[str]
    samples: list[str]
    codes: Indices
    folds: Indices  # repeats x samples: the fold that held each sample out
    scores: Floats  # repeats x samples, and x classes if there are more than two
    sizes: Indices  # repeats x folds: the features in each fold's signature
    selected: Indices  # per feature: the folds whose signature holds it
    details: list[dict[str, Any]]  # each fold's `Predictor.details`, repeat by repeat
    stressed: NDArray[np.int16]  # stress conditions x samples: the class given in the first repeat
    fitted: dict[str, Any]  # the fields of the predictor fitted on all samples
    target: Target
    groups: list[str] | None = None
    # Parts x samples (x classes): scores by models that saw neither the sample nor that part, and
    # NaN for the part's own samples. None if the classes are too small to hold out so much.
    nested: Floats | None = None
    strata: Columns = field(default_factory=dict)  # the samples' studies or technical fields

    def save(self, path: str | Path) -> None:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        fields |= {f"{_FITTED}{key}": value for key, value in fields.pop("fitted").items()}
        fields["target"] = [self.target.positive, self.target.shares.tolist()]
        fields["model"] = self.model.settings()
        arrays = {key: value for key, value in fields.items() if isinstance(value, np.ndarray)}
        write_store(path, {k: v for k, v in fields.items() if k not in arrays}, arrays)

    @classmethod
    def load(cls, paths: Sequence[str | Path]) -> Self:
        """Join blocks of consecutive repeats. The first holds what is not per repeat."""
        blocks: list[dict[str, Any]] = [
            header | arrays for header, arrays in map(read_store, paths)
        ]
        joined: dict[str, Any] = blocks[0] | {"model": ModelSpec.of(blocks[0]["model"])}
        positive, shares = joined["target"]
        joined["target"] = Target(positive, np.array(shares))
        for key in ("folds", "scores", "sizes"):
            joined[key] = np.concatenate([block[key] for block in blocks])
        joined["selected"] = sum(block["selected"] for block in blocks)
        joined["details"] = [fold for block in blocks for fold in block["details"]]
        fitted = {k.removeprefix(_FITTED): joined.pop(k) for k in blocks[0] if _FITTED in k}
        return cls(**joined, fitted=fitted)

    @property
    def predicted(self) -> Indices:
        """Repeats x samples."""
        return np.array([predicted_codes(scores) for scores in self.scores])

    @cached_property
    def unshifted(self) -> Floats:
        """The scores before each fold's operating point, whose scatter would blur their order."""
        offsets = np.array([offsets_of(details) for details in self.details])
        folds = self.folds + self.sizes.shape[1] * np.arange(len(self.folds))[:, None]
        return self.scores + (offsets[folds, 0] if self.scores.ndim == 2 else offsets[folds])

    def rates_by_repeat(self) -> dict[str, Floats]:
        """Each rate over all the held-out samples of a repeat."""
        repeats = [
            rates(self.codes, scores) | {"auc": auc(self.codes, unshifted)}
            for scores, unshifted in zip(self.scores, self.unshifted, strict=True)
        ]
        return {name: np.array([repeat[name] for repeat in repeats]) for name in repeats[0]}

    @cached_property
    def performance(self) -> Performance:
        probabilities = None if self.nested is None else self._probabilities(self.nested)
        return Performance(
            self.codes,
            self.unshifted,
            self.groups,
            self.target,
            probabilities,
            cross_validated=True,
            decided=self.predicted,
        )

    def on_cohort(self, cohort: Dataset, calls: Sequence[Row]) -> Performance:
        """Of this model's `calls` of another cohort, as a table of validation holds them."""
        subjects = dict(zip(cohort.samples, cohort.groups or cohort.samples, strict=True))
        columns = [f"score_{name}" for name in self.classes] if self.classes[2:] else ["score"]
        scores = np.array([[float(call[column]) for column in columns] for call in calls])
        return Performance(
            np.array([self.classes.index(call["label"]) for call in calls]),
            scores[None] if self.classes[2:] else scores.T,
            [subjects[call["sample"]] for call in calls],
            self.target,
        )

    def _probabilities(self, nested: Floats) -> Floats:
        """Each part is calibrated on scores that owe nothing to it.

        The other folds' own scores would not do, as their models were trained on its labels.
        """
        probabilities = np.empty((*self.folds.shape, len(self.classes)))
        for scores in nested:
            own = np.isnan(scores.reshape(len(scores), -1)[:, 0])
            fitted = Calibration.fit(scores[~own], self.codes[~own], int(np.sum(~own)))
            calibration = fitted.at_shares(self.target.shares)
            probabilities[:, own] = [calibration.probabilities(s[own]) for s in self.unshifted]
        return probabilities

    def judged_summary(
        self, confounding: Sequence[Row], tests: Sequence[Row] = ()
    ) -> dict[str, Any]:
        """A row of summary.tsv, given the dataset's confounding.tsv and permutation tests."""
        performance, positive = self.performance, self.target.positive
        row = self.summary()
        row |= {name: value for name, value in performance.rates().items() if name not in row}
        row |= {
            "positive": None if positive is None else self.classes[positive],
            "prevalence": self.target.prevalence,
            "unrecognised": "; ".join(self.classes[code] for code in performance.unrecognised()),
            **self._at_equal_depth(),
            "holds_within": "; ".join(
                name for name, cells in self.strata.items() if performance.holds_within(cells)
            ),
        }
        causes = "; ".join(cause["field"] for cause in confounders(row, confounding))
        own = self.model.id, self.model.options_in_words
        test = next((test for test in tests if (test["model"], test["options"]) == own), None)
        return row | {"verdict": judge(row, confounding, test), "confounded_by": causes}

    def compared_with(self, featured: Self) -> dict[str, Any]:
        """The last columns of summary.tsv, which are empty for the featured model itself."""
        if self is featured:
            return dict.fromkeys(_COMPARISON)
        lead = paired_difference(self.performance, featured.performance)
        return dict(zip(_COMPARISON, (featured.model.name, *lead), strict=True))

    def _at_equal_depth(self) -> dict[str, float | None]:
        found = {}
        if (calls := calls_at_equal_depth(self.stressed)) is not None:
            votes = np.eye(len(self.classes))[calls][None]
            found = replace(
                self.performance, scores=votes, probabilities=None, decided=None
            ).rates()
        ends = ("", "_low", "_high")
        return {f"equal_depth_accuracy{e}": found.get(f"balanced_accuracy{e}") for e in ends}

    def summary(self) -> dict[str, Any]:
        """The means over the repeats. One repeat has no standard deviation."""
        by_repeat = self.rates_by_repeat()
        repeats = len(self.scores)
        return {
            "dataset": self.dataset,
            "model": self.model.name,
            "folds": self.sizes.size,
            **{name: round(float(values.mean()), 12) for name, values in by_repeat.items()},
            "features": round(float(self.sizes.mean()), 12),
            **{
                f"{name}_sd": round(float(values.std(ddof=1)), 12) if repeats > 1 else None
                for name, values in by_repeat.items()
            },
            "majority_accuracy": round(majority_accuracy(self.codes), 12),
            "repeats": repeats,
            "samples": len(self.codes),
            "classes": len(self.classes),
        }

    def portable(
        self, cohort: Dataset, predictor: Predictor, seed: int, reads: Dataset | None = None
    ) -> PortableModel:
        """The predictor of all samples as a model, calibrated on these scores."""
        repeats, folds = self.sizes.shape
        measured = {name: by.mean() for name, by in self.rates_by_repeat().items()}
        provenance = {"seed": seed, "folds": folds, "repeats": repeats, "held_out": measured}
        scores = np.concatenate(self.unshifted) - offsets_of(predictor.details)
        rows = np.tile(np.arange(len(self.codes)), repeats)
        return PortableModel.build(cohort, self.model, predictor, scores, rows, provenance, reads)

    def study_rows(self, studies: Sequence[str]) -> Iterator[dict[str, Any]]:
        """The rates in each fold, where the folds are these studies. Each is a test cohort."""
        for fold, study in enumerate(studies):
            rows = np.flatnonzero(self.folds[0] == fold)
            rates = replace(self.performance.among(rows), cross_validated=False).rates()
            yield {"model": self.model.name, "study": study, "samples": len(rows), **rates}

    @property
    def prediction_columns(self) -> list[str]:
        return ["repeat", "fold", "sample", "label", *call_columns(self.classes)]

    def prediction_rows(self) -> Iterator[list[Any]]:
        for repeat, (folds, scores) in enumerate(zip(self.folds, self.scores, strict=True), 1):
            calls = call_rows(self.classes, scores)
            for row in np.argsort(folds, kind="stable").tolist():
                label = self.classes[self.codes[row]]
                yield [repeat, folds[row] + 1, self.samples[row], label, *calls[row]]
