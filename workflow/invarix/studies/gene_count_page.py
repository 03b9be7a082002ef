"""The gene-count study's tables and page: each claim of the paper, judged by a stated rule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from invarix.files import write_text
from invarix.report import style
from invarix.report.page import render
from invarix.studies.gene_count_figures import study_figures
from invarix.studies.gene_count_findings import (
    FEW_PAIRS,
    STEPS,
    Findings,
    fisher_limit,
    rates,
    totals,
)
from invarix.tsv import write_tsv

_TOTALS = ("pairs", "errors", "tested", "draws")
_WRAPPER = ("selection", "draw", "genes", "gene", "symbol", "errors", "tested")
_GENE = ("snr", "snr_rank", "innovation", "best_single_innovation")
HOLDS, PARTLY, FAILS = "holds", "partly", "does not hold"
MARGIN = 0.03  # one sample of the 34 in Golub's independent set
MANY_PAIRS = 200
_FREE = ["weighted-voting", "svm"]
_POINTS = f"{100 * MARGIN:.0f} points"
_CLEAR = f"Holds beyond {_POINTS}, partly for a smaller difference in that direction."
_ALIKE = f"Holds within {_POINTS}, partly within twice that."


class Claim(NamedTuple):
    claim: str
    ours: str
    verdict: str
    rule: str


def write_study(findings: Mapping[str, str | Path], folder: str | Path) -> None:
    """`findings` holds each dataset's saved results, under the name that starts its figures."""
    studies = {key: Findings.load(path) for key, path in findings.items()}
    claims = {study.dataset: claims_of(study) for study in studies.values()}

    def write(name: str, columns: Sequence[str], rows_of: Callable[[Findings], Any]) -> None:
        rows = ({"dataset": s.dataset, **row} for s in studies.values() for row in rows_of(s))
        write_tsv(Path(folder, f"{name}.tsv"), ("dataset", *columns), rows)

    def by_cost(study: Findings) -> Any:
        return totals(study.costs).rename(columns={"classifier": "C"}).to_dict("records")

    write(
        "errors",
        ("protocol", "classifier", *_TOTALS),
        lambda s: totals(s.errors).to_dict("records"),
    )
    write("svm_cost", ("C", *_TOTALS), by_cost)
    write("wrapper", (*_WRAPPER, *_GENE), lambda study: study.wrapper)
    write("wrapper_models", ("genes", "gene", "errors"), lambda study: study.models)
    write("claims", Claim._fields, lambda study: map(Claim._asdict, claims[study.dataset]))
    figures = {
        f"{key}-{name}": figure
        for key, study in studies.items()
        for name, figure in study_figures(study).items()
    }
    drawings = style.save_all(figures, Path(folder, "figures"), link="figures/")
    page = render("gene_count.html.j2", studies=studies, claims=claims, drawings=drawings)
    write_text(Path(folder, "report.html"), page)


def claims_of(study: Findings) -> list[Claim]:
    """The claims that apply to a dataset of this shape. The paper's numbers apply to Golub only."""
    wide = [_collapse, _golub_filters, _voting_against_svm, _wrapper, _golub_wrapper, _innovation]
    checks = [*(wide if study.is_wide else [_ample_samples]), _cost]
    return [claim for check in checks for claim in check(study)]


def _verdict(holds: bool, partly: bool = False) -> str:
    return HOLDS if holds else PARTLY if partly else FAILS


def _clear(difference: float) -> tuple[str, str]:
    return _verdict(difference > MARGIN, difference > 0), _CLEAR


def _alike(difference: float) -> tuple[str, str]:
    return _verdict(abs(difference) <= MARGIN, abs(difference) <= 2 * MARGIN), _ALIKE


def _collapse(study: Findings) -> Iterator[Claim]:
    for protocol, sizes in study.protocols.items():
        table, limit = rates(study.errors, protocol), fisher_limit(sizes["training"])
        if limit not in table.index or limit == table.index[0]:
            continue
        first, last = table.iloc[0], table.loc[limit]
        yield Claim(
            f"As genes approach samples, Fisher gets worse and falls behind ({protocol}).",
            f"Fisher's error goes from {first.fisher:.1%} with {2 * table.index[0]} genes to "
            f"{last.fisher:.1%} with {2 * limit}; there voting has {last[_FREE[0]]:.1%}, the SVM "
            f"{last.svm:.1%} and shrunk Fisher {last['fisher-shrunk']:.1%}.",
            *_clear(last.fisher - max(first.fisher, last[_FREE].max())),
        )


def _golub_filters(study: Findings) -> Iterator[Claim]:
    if not study.paper_genes or "leave-one-out" not in study.protocols:
        return
    table, sizes = rates(study.errors, "leave-one-out"), study.protocols["leave-one-out"]
    tested, guess = sizes["tested"], sizes["majority_errors"]
    if FEW_PAIRS in table.index:
        rate = table.fisher[FEW_PAIRS]
        yield Claim(
            f"With {FEW_PAIRS} pairs, leave-one-out Fisher is just above chance.",
            f"{rate * tested:.0f} errors of {tested}. Always naming the larger class makes "
            f"{guess}, and a coin {tested / 2:.0f}.",
            _verdict(rate >= 0.4, rate >= guess / tested - MARGIN),
            f"Holds from 40% errors, partly within {_POINTS} of always naming the larger class.",
        )
    worst = table[_FREE].max()
    yield Claim(
        "Voting and the SVM stay accurate from 2 to 800 genes (leave-one-out).",
        f"From {2 * table.index[0]} to {2 * table.index[-1]} genes, voting makes at most "
        f"{worst.iloc[0] * tested:.0f} errors of {tested} and the SVM {worst.svm * tested:.0f}.",
        _verdict(worst.max() <= 0.1, worst.max() <= 0.2),
        "Holds if neither ever passes 10% errors, partly up to 20%.",
    )


def _voting_against_svm(study: Findings) -> Iterator[Claim]:
    few, many = slice(None, FEW_PAIRS), slice(MANY_PAIRS, None)
    for protocol, span, judge, claim in (
        ("independent", few, _alike, f"Up to {FEW_PAIRS} pairs, voting and the SVM are alike"),
        ("independent", many, _clear, f"From {MANY_PAIRS} pairs on, the SVM beats voting"),
        ("mixed", many, _alike, f"From {MANY_PAIRS} pairs on, voting and the SVM are alike"),
    ):
        if protocol in study.protocols and len(table := rates(study.errors, protocol).loc[span]):
            voting, svm = table[_FREE].mean()
            ours = f"Mean error: voting {voting:.1%}, SVM {svm:.1%}."
            yield Claim(f"{claim} ({protocol}).", ours, *judge(voting - svm))


def _ample_samples(study: Findings) -> Iterator[Claim]:
    table = rates(study.errors, "mixed")[[*_FREE, "fisher"]]
    voting, svm, fisher = table.mean()
    yield Claim(
        "With enough training samples, Fisher has the better chance to beat voting and the SVM.",
        f"Mean error: Fisher {fisher:.1%}, voting {voting:.1%}, SVM {svm:.1%}. Fisher is best at "
        f"{(table.idxmin(axis=1) == 'fisher').sum()} of {len(table)} counts.",
        *_clear(min(voting, svm) - fisher),
    )
    if len(table) > 2:
        curve = table.mean(axis=1)
        best = curve.iloc[1:-1].idxmin()
        yield Claim(
            "Accuracy peaks at a middling number of features; using them all is worse.",
            f"Mean error of the three: {curve.iloc[0]:.1%} with {2 * curve.index[0]} features, "
            f"{curve[best]:.1%} with {2 * best}, {curve.iloc[-1]:.1%} with {2 * curve.index[-1]}.",
            *_clear(min(curve.iloc[0], curve.iloc[-1]) - curve[best]),
        )


def _cost(study: Findings) -> Iterator[Claim]:
    means = rates(study.costs, "mixed").mean()
    if len(means) > 1:
        yield Claim(
            "The SVM is not very sensitive to C.",
            f"Mean error {', '.join(f'{mean:.1%}' for mean in means)} at C = "
            f"{', '.join(means.index)}. The paper's text names no range of C.",
            *_alike(means.max() - means.min()),
        )


def _steps(study: Findings, selection: str, genes: int | None = None) -> pd.DataFrame:
    steps = pd.DataFrame(study.wrapper)
    steps = steps[steps.selection == selection].assign(rate=steps.errors / steps.tested)
    return steps if genes is None else steps[steps.genes == genes]


def _wrapper(study: Findings) -> Iterator[Claim]:
    honest, paper, shuffled = (_steps(study, s, STEPS) for s in ("training", "test", "shuffled"))
    yield Claim(
        "With carefully chosen genes, a wrapper Fisher classifier easily reaches 100% accuracy.",
        f"{STEPS} genes picked on the training set score {1 - honest.rate.mean():.1%}. Picked on "
        f"the test set, as in the paper, they score {1 - paper.rate.mean():.1%}; but that method "
        f"gives {1 - shuffled.rate.mean():.1%} with shuffled labels.",
        _alike(honest.rate.mean())[0],
        f"Judged on genes picked on the training set. {_ALIKE}",
    )
    picked = _steps(study, "test")
    share = (picked.snr_rank > FEW_PAIRS).mean()
    yield Claim(
        "A good wrapper gene need not have a high SNR.",
        f"Of the genes picked on the test set, {share:.0%} rank below the first {FEW_PAIRS} of "
        f"their class; the median rank is {picked.snr_rank.median():,.0f}.",
        _verdict(share >= 0.25, share > 0),
        "Holds if a quarter do, partly if any does.",
    )


def _golub_wrapper(study: Findings) -> Iterator[Claim]:
    if not study.paper_genes:
        return
    one, two, three = (_steps(study, "test", genes) for genes in (1, 2, 3))
    tested = study.protocols["mixed"]["tested"]
    yield Claim(
        "The best single gene makes 3 errors of 36 (picked on the test set).",
        f"{one.errors.mean():.1f} errors of {tested} on average, from {one.errors.min()} to "
        f"{one.errors.max()} by draw.",
        _verdict(abs(one.errors.mean() - 3) <= 1, one.errors.min() <= 3 <= one.errors.max()),
        "Holds within one error, partly if the draws span it.",
    )
    for claim, met in (
        ("The best two genes make no error", two.errors == 0),
        ("Most two-gene models make at most 3 errors", two.median_model_errors <= 3),
        ("Most three-gene models make at most 1 error", three.median_model_errors <= 1),
    ):
        yield Claim(
            f"{claim} (picked on the test set).",
            f"True in {met.sum()} of {len(met)} draws.",
            _verdict(met.mean() >= 0.5, met.any()),
            "Holds in half the draws or more, partly in any.",
        )
    rank = study.paper_genes["4847"]["snr_rank"]
    yield Claim(
        "Gene 4847 has the third largest SNR of the genes that are higher in AML.",
        f"X95735_at ranks {rank} on the published training set.",
        _verdict(rank == 3),
        "Holds if exactly so.",
    )
    new, old = (study.paper_genes[row]["innovation"] for row in ("804", "4653"))
    yield Claim(
        "Given gene 4847, gene 804 is 2.7 times as innovative as gene 4653.",
        f"{new:.2f} against {old:.2f}, or {new / old:.2f} times. The paper gives no formula, so "
        "ours may differ from its own.",
        _verdict(new > 2 * old, new > old),
        "Holds from twice, partly if it is higher at all.",
    )


def _innovation(study: Findings) -> Iterator[Claim]:
    second = _steps(study, "test", 2)
    chosen, rival = second.innovation.mean(), second.best_single_innovation.mean()
    yield Claim(
        "The wrapper's second gene is more independent of the first than the next best gene is.",
        f"Mean innovation {chosen:.2f} against {rival:.2f} (picked on the test set).",
        *_clear(chosen - rival),
    )
    table = rates(study.errors, study.main_protocol).dropna()
    if "iwv" not in table:
        return
    iwv, voting = 1 - table.iwv.mean(), 1 - table["weighted-voting"].mean()
    yield Claim(
        f"Independence alone is not enough: IWV is worse than voting ({study.main_protocol}).",
        f"Mean accuracy up to {2 * table.index[-1]} genes: IWV {iwv:.1%}, voting {voting:.1%}.",
        *_clear(voting - iwv),
    )
    if study.paper_genes:
        yield Claim(
            "IWV averages about 70% accuracy.",
            f"{iwv:.1%} on the independent set.",
            _verdict(0.65 <= iwv < 0.75, 0.6 <= iwv < 0.8),
            "Holds if it rounds to 70% in steps of ten, partly from 60% to 80%.",
        )
