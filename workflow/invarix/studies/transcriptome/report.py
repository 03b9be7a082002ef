"""The page of the transcriptome study."""

from dataclasses import dataclass

import pandas as pd

from invarix.models.registry import INVARIANCES
from invarix.report import page
from invarix.report.wording import counted, listed
from invarix.studies.transcriptome.findings import (
    BEST_INVARIANT,
    PAPER_DATASETS,
    PAPER_MATCHED,
    Contest,
    SignatureRange,
    by_model,
    share_error,
)

_DASH = "\N{EN DASH}"
_AS_PUBLISHED = (
    (
        "Folds ignore subjects. ",
        "Where one person or animal gave several samples, a model is tested on subjects that it "
        "was trained on. That inflates accuracy when those samples share a class, and most of "
        "all for models that remember samples, such as nearest neighbours.",
    ),
    (
        "Normal tissue sits inside the TCGA cancer classes. ",
        "That inflates the sample sizes, and a right call on such a sample recognises the organ "
        "or the patient, not the tumour. Within one organ it can also lower accuracy.",
    ),
    (
        "Counts are not logged. ",
        "A few highly expressed genes then decide every distance. That can handicap nearest "
        "neighbours and auto-encoders, and so inflate the SVMs' lead over them.",
    ),
)


@dataclass(frozen=True)
class Study:
    protocol: str
    summary: pd.DataFrame  # one row per dataset and model
    datasets: list[dict[str, str]]
    failures: list[dict[str, str]]
    contests: list[Contest]
    signatures: list[SignatureRange]


def write_report(path: str, study: Study, figure: str) -> None:
    sections = [_answer(study)]
    if study.datasets:
        sections += [_accuracy(study, figure), *_contests(study), *_signatures(study)]
        sections.append(_datasets(study))
    protocol = "the protocol as published" if study.protocol == "published" else "default protocol"
    subtitle = f"After Lausser et al. 2020, J. R. Soc. Interface, section 4.2; {protocol}"
    page.write_page(path, "Invariant SVMs on transcriptome data", subtitle, sections)


def _answer(study: Study) -> page.Section:
    names = [dataset["dataset"] for dataset in study.datasets]
    scope = (
        f"This run compares {counted(study.summary['model'].nunique(), 'model')} on "
        f"{counted(len(names), 'dataset')}: {listed(names, 30)}. The paper's figures come from "
        f"its own {PAPER_DATASETS} datasets, d1 to d27."
    )
    blocks = [*_headline(study), page.paragraph(scope if names else "No dataset gave a result.")]
    if study.failures:
        rows = [(f["dataset"], f["model"] or "all", f["cause"]) for f in study.failures]
        failed = listed(list(dict.fromkeys(row[0] for row in rows)), 30)
        advice = ". Every count below leaves them out. The same command tries failed jobs again."
        blocks += [
            page.callout(page.strong(f"Results are missing for {failed}"), advice, tone="caution"),
            page.table(["Dataset", "Models", "Cause"], rows),
        ]
    if study.protocol == "published":
        effects = page.bullets(page.join(page.strong(what), why) for what, why in _AS_PUBLISHED)
        warning = page.strong("This protocol can flatter. Do not quote it for new patients.")
        blocks.append(page.callout(warning, effects, tone="caution"))
    return page.section("Summary", *blocks)


def _headline(study: Study) -> list[str]:
    best = [contest for contest in study.contests if contest.model == BEST_INVARIANT]
    if not (cases := sum(contest.datasets for contest in best)):
        return []
    matched = sum(contest.wins + contest.ties for contest in best)
    claim = f"An invariant SVM equals or beats the standard one in {matched} of {cases} cases"
    context = (
        f" ({_share(matched, cases)}); the paper has {sum(PAPER_MATCHED.values())} of "
        f"{len(PAPER_MATCHED) * PAPER_DATASETS}. A case is one dataset and one norm. The count "
        "picks the best invariant SVM after seeing the results, which favours invariance. "
        "The rows for single models below do not."
    )
    return [page.callout(page.strong(claim), context)]


def _share(count: int, total: int) -> str:
    return f"{count / total:.0%} ± {100 * share_error(count, total):.0f}" if total else _DASH


def _by_dataset(table: pd.DataFrame, caption: str) -> str:
    cells = table.map(lambda value: f"{value:,.1f}", na_action="ignore")
    return page.table(["Model", *cells.index], cells.T.itertuples(), caption)


def _accuracy(study: Study, figure: str) -> page.Section:
    repeats = counted(int(study.summary["repeats"].max()), "repeat")
    caption = (
        f"Figure 5. Mean accuracy over {repeats} of cross-validation. Grey bars reach one standard "
        "deviation between repeats, which understates the error on new samples. The dashed line "
        "is the share of the largest class."
    )
    table = _by_dataset(100 * by_model(study.summary, "accuracy"), "Mean accuracy, in percent.")
    return page.section("Accuracy", page.figure(figure, caption), page.folded("As a table", table))


def _contest_row(contest: Contest) -> list[str]:
    paper = page.NO_VALUE, page.NO_VALUE
    if contest.paper_wins is not None and contest.paper_ties is not None:
        counts = f"{contest.paper_wins} / {contest.paper_ties} / {contest.paper_losses}"
        paper = counts, f"{1 - (contest.paper_losses or 0) / PAPER_DATASETS:.0%}"
    elif contest.model == BEST_INVARIANT:
        paper = (
            page.NO_VALUE,
            f"{PAPER_MATCHED[contest.against.split('-')[1]] / PAPER_DATASETS:.0%}",
        )
    error = f" ± {100 * contest.standard_error:.1f}" if contest.datasets > 1 else ""
    return [
        contest.model,
        contest.against,
        f"{contest.wins} / {contest.ties} / {contest.losses}",
        paper[0],
        _share(contest.wins + contest.ties, contest.datasets),
        paper[1],
        f"{100 * contest.mean_difference:+.1f}{error}",
    ]


def _contests(study: Study) -> list[page.Section]:
    columns = ["Model", "Against", "Win / tie / loss", "Paper", "Win or tie", "Paper", "Mean lead"]
    caption = (
        "Datasets, counted by mean accuracy; a tie is an exactly equal one. The lead is in points "
        "of accuracy. ± is one standard error over the datasets."
    )
    blocks = []
    for title, among_svms in (
        ("Invariant against standard SVMs", True),
        ("SVMs against others", False),
    ):
        rows = [c for c in study.contests if c.against.startswith("svm-") == among_svms]
        if rows:
            blocks += [page.heading(title), page.table(columns, map(_contest_row, rows), caption)]
    return [page.section("Wins, ties and losses", *blocks)] if blocks else []


def _signatures(study: Study) -> list[page.Section]:
    if not study.signatures:
        return []
    rows = [
        [
            row.model,
            f"{row.fewest:.1f}{_DASH}{row.most:.1f}",
            f"{row.paper_fewest:.1f}{_DASH}{row.paper_most:.1f}",
            f"{row.least_percent:.2f}{_DASH}{row.most_percent:.2f}%",
            f"{row.paper_least_percent:.2f}{_DASH}{row.paper_most_percent:.2f}%",
        ]
        for row in study.signatures
    ]
    ranges = page.table(
        ["Model", "Genes", "Paper", "Share of all features", "Paper"],
        rows,
        "The least and the greatest, over the datasets, of a fold's mean number of genes.",
    )
    sizes = by_model(study.summary, "features")[[row.model for row in study.signatures]]
    each = page.folded("For each dataset", _by_dataset(sizes, "Mean genes per fold."))
    return [page.section("Signature sizes", ranges, each)]


def _datasets(study: Study) -> page.Section:
    facts = page.table(
        ["Dataset", "Classes", "Groups", "Scale", "Transform", "Source"],
        (
            [d["dataset"], d["classes"], int(d["groups"]), d["scale"], d["transform"], source]
            for d in study.datasets
            for source in [f"{d['citation']} {d['note']}".strip()]
        ),
        "A group is never divided between training and testing. It is a subject where the folds "
        "respect subjects, and otherwise a sample.",
    )
    complexity = page.table(
        ["Dataset", "Features", *INVARIANCES[:-1], "monotone, at most"],
        (
            [d["dataset"], int(d["features"]), *(int(d[f"vc_{name}"]) for name in INVARIANCES)]
            for d in study.datasets
        ),
        "The most samples that a class of linear classifiers can label in every possible way. "
        "With thousands of features, only the monotone class is noticeably simpler.",
    )
    return page.section("Datasets", facts, page.heading("VC dimensions"), complexity)
