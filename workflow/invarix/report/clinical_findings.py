"""The tables of `panels` and `covariates`, as the report asks about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from invarix.evaluation.verdict import Row


@dataclass(frozen=True)
class Panels:
    within: Sequence[Row]  # panels.tsv
    validation: Sequence[Row]  # panels_validation.tsv

    @property
    def smallest(self) -> Row | None:
        return next((row for row in self.within if row["smallest"] == "yes"), None)

    @property
    def elsewhere(self) -> list[Row]:
        """Each size's last row, which covers all other cohorts."""
        return list({row["genes"]: row for row in self.validation}.values())

    def possible_cost(self, panel: Row) -> int:
        """The most points of balanced accuracy that its intervals allow it to lose."""
        rows = [panel, *(row for row in self.elsewhere if row["genes"] == panel["genes"])]
        return max(0, *(round(-100 * float(row["difference_low"])) for row in rows))


@dataclass(frozen=True)
class Covariates:
    compared: Sequence[Row]  # covariates.tsv
    subgroups: Sequence[Row]  # subgroups.tsv

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(row["field"] for row in self.subgroups))

    @property
    def by_inputs(self) -> dict[str, Row]:
        return {row["inputs"]: row for row in self.compared}
