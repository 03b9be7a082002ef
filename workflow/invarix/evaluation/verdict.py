"""Whether a model has been shown to beat chance. The report and the terminal only read this."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, TypeAlias

SIGNIFICANCE = 0.05

Row: TypeAlias = Mapping[str, Any]  # of a result table, as numbers or as text


class Verdict(StrEnum):
    BETTER = "better than chance"
    NOT_SHOWN = "not shown"
    CONFOUNDED = "confounded"


def judge(summary: Row, confounding: Sequence[Row], test: Row | None = None) -> Verdict:
    """From the model's row of summary.tsv, the dataset's confounding.tsv and its own test, if any.

    A permutation test of another model has no say: that one may miss what this one finds.
    Nor has one on some of the samples.
    """
    if confounders(summary, confounding):
        return Verdict.CONFOUNDED
    if not _beats(summary["balanced_accuracy_low"], 1 / int(summary["classes"])):
        return Verdict.NOT_SHOWN
    is_whole = test and int(test["samples"]) == int(summary["samples"])
    if test and is_whole and can_be_significant(test) and float(test["p_value"]) > SIGNIFICANCE:
        return Verdict.NOT_SHOWN
    return Verdict.BETTER


def confounders(summary: Row, confounding: Sequence[Row]) -> list[Row]:
    """The rows that may account for the model's result.

    A confounded batch always may, and so may unknown subjects. Another field cannot, if the model
    does clearly better than it, or tells apart the classes of samples that share its value. Nor can
    depth, if the model beats chance at equal depth too.
    """

    def may_account(row: Row) -> bool:
        if row["kind"] == "depth":
            return not _beats(summary["equal_depth_accuracy_low"], 1 / int(summary["classes"]))
        if row["kind"] != "field":
            return True
        holds = row["field"] in summary["holds_within"].split("; ")
        return not (
            holds or _beats(summary["balanced_accuracy_low"], float(row["balanced_accuracy"]))
        )

    return [row for row in confounding if row["confounded"] == "yes" and may_account(row)]


def can_be_significant(test: Row) -> bool:
    return 1 / (int(test["permutations"]) + 1) <= SIGNIFICANCE


def _beats(low: float | str | None, rival: float) -> bool:
    return float(low or 0) > rival
