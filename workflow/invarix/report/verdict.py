"""Whether a dataset's featured model has been shown to beat chance."""

from enum import StrEnum

from markupsafe import Markup

from invarix.report import page
from invarix.report.findings import Findings, number

SIGNIFICANCE = 0.05


class Verdict(StrEnum):
    BETTER = "Better than chance"
    WEAK = "Weak evidence"
    CONFOUNDED = "Confounded with batch"
    NOT_SHOWN = "Not shown to beat chance"

    @property
    def badge(self) -> Markup:
        return page.badge(self.value, "good" if self is Verdict.BETTER else "caution")


def verdict(findings: Findings) -> Verdict:
    """The model's own interval and the permutation test, which may be of another, must agree."""
    signs = [findings.interval(findings.featured, balanced=True)[0] > findings.chance]
    test = permutation_test(findings)
    if test and can_be_significant(test):
        signs.append(number(test["p_value"]) <= SIGNIFICANCE)
    if not any(signs):
        return Verdict.NOT_SHOWN
    if confounding_statements(findings):
        return Verdict.CONFOUNDED
    return Verdict.BETTER if all(signs) else Verdict.WEAK


def permutation_test(findings: Findings) -> dict[str, str] | None:
    """That of the featured model, or else the first listed: never the smallest p-value."""
    own = findings.featured.id
    return min(findings.permutation, key=lambda row: row["model"] != own, default=None)


def can_be_significant(test: dict[str, str]) -> bool:
    return 1 / (int(test["permutations"]) + 1) <= SIGNIFICANCE


def confounding_statements(findings: Findings) -> list[str]:
    return [row["statement"] for row in findings.confounding if row["confounded"] == "yes"]
