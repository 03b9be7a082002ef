"""The study's page, its figure files and its table of claims."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd
from matplotlib.figure import Figure

from invarix import __version__
from invarix.report import page, style
from invarix.studies.gene_count import figures
from invarix.studies.gene_count.claims import FAILS, HOLDS, PARTLY, Claim, claims_of
from invarix.studies.gene_count.findings import Findings
from invarix.tsv import write_tsv

_TONES: dict[str, page.Tone] = {HOLDS: "good", PARTLY: "plain", FAILS: "caution"}
_PROTOCOLS = {
    "leave-one-out": "Each of {tested} samples is classified by a model that never saw its subject",
    "independent": "Trained on the published {training} samples and tested on {tested} others",
    "mixed": "Trained on half of each class ({training} samples) and tested on the rest "
    "({tested}), averaged over {draws} random draws",
}
_PAPER_FIGURES = {"leave-one-out": "3 and 4", "independent": "5 and 6", "mixed": "6"}


def write_report(studies: Mapping[str, Findings], path: str, table: str, folder: str) -> None:
    """`studies` is keyed by the names that start their figure files in `folder`."""
    claims = {study.dataset: claims_of(study) for study in studies.values()}
    rows = [(dataset, *claim) for dataset in claims for claim in claims[dataset]]
    write_tsv(table, ("dataset", *Claim._fields), rows)
    sections = [
        page.section("The paper's claims", *_claims(claims)),
        *(page.section(s.dataset, *_dataset(s, f"{folder}/{key}")) for key, s in studies.items()),
        page.section("Methods", *_methods(studies.values())),
    ]
    page.write_page(
        path,
        "How many genes? Model-based against model-free classifiers",
        "After Yongxin Xi, A comparison study of Model based and Model free Linear Cancer "
        "classifiers",
        sections,
    )


def _claims(claims: dict[str, list[Claim]]) -> Iterator[str]:
    tally = Counter(claim.verdict for found in claims.values() for claim in found)
    failed = [
        f"“{claim.claim}” ({dataset}) {claim.ours}"
        for dataset in claims
        for claim in claims[dataset]
        if claim.verdict == FAILS
    ]
    yield page.callout(
        page.strong(
            f"Of {tally.total()} checks, {tally[HOLDS]} hold, {tally[PARTLY]} hold in part and "
            f"{tally[FAILS]} do not."
        ),
        page.join(" Not borne out:", page.bullets(failed)) if failed else "",
    )
    for dataset, found in claims.items():
        yield page.heading(dataset)
        yield page.table(
            ("The paper says", "We find", "Verdict"),
            ((c.claim, c.ours, page.badge(c.verdict, _TONES[c.verdict])) for c in found),
        )
        rules = page.table(("Claim", "Rule"), ((c.claim, c.rule) for c in found))
        yield page.folded("The rule behind each verdict", rules)


def _dataset(study: Findings, stem: str) -> Iterator[str]:
    def shown(name: str, figure: Figure, caption: str, numbers: str) -> str:
        svg = style.save_svg(figure, f"{stem}-{name}.svg")
        return page.figure(
            svg, f"{caption} As the paper's figure{'s' * (' ' in numbers)} {numbers}."
        )

    classes = ", ".join(f"{size} {name}" for name, size in study.class_sizes.items())
    yield page.paragraph(
        f"{sum(study.class_sizes.values())} samples ({classes}) and {study.features:,} features; "
        f"{study.preprocessing}. {study.citation}"
    )
    if study.notes:
        yield page.bullets(study.notes)
    for protocol, sizes in study.protocols.items():
        yield page.heading(f"Errors against features: {protocol}")
        caption = f"{_PROTOCOLS[protocol].format(**sizes)}."
        numbers = _PAPER_FIGURES[protocol] if study.is_wide else "7"
        yield shown(protocol, figures.error_curves(study, protocol), caption, numbers)
    yield page.heading("The SVM's cost C")
    yield shown("svm-cost", figures.cost_curves(study), "The SVM under the mixed protocol.", "8")
    if not study.is_wide:
        return

    yield page.heading("The wrapper")
    yield page.paragraph(
        f"The wrapper adds one gene at a time to a Fisher model of {study.wrapper_class} against "
        "the rest. The paper picks each gene by its errors on the test set, so those errors ",
        page.strong("do not estimate accuracy on new samples"),
        ". The grey bars show what that search finds when the labels mean nothing.",
    )
    bias = style.save_svg(figures.selection_bias(study), f"{stem}-wrapper.svg")
    yield page.figure(bias, "Mean error over the mixed draws; a line spans the middle 80% of them.")
    yield shown(
        "wrapper-models",
        figures.all_models(study),
        f"All {study.features:,} one-, two- and three-gene Fisher models of the first mixed draw, "
        "with the earlier genes picked on the test set.",
        "11 to 13",
    )
    yield _chosen_genes(study)
    if any(row["classifier"] == "iwv" for row in study.errors):
        yield page.heading("Independence alone")
        caption = (
            "Voting on genes chosen for innovation (IWV) and on as many chosen for SNR, under the "
            f"{study.main_protocol} protocol."
        )
        yield shown("iwv", figures.innovative_voting(study), caption, "14 and 15")


def _chosen_genes(study: Findings) -> str:
    steps = pd.DataFrame(study.wrapper).query("draw == 1 and selection != 'shuffled'")
    return page.table(
        ("Picked on", "Step", "Gene", "SNR", "Rank in its class", "Innovation", "Test errors"),
        (
            (
                f"the {step.selection} set",
                step.genes,
                f"{step.gene} ({step.symbol})" if step.symbol else step.gene,
                f"{step.snr:.2f}",
                step.snr_rank,
                f"{step.innovation:.2f}",
                f"{step.errors} of {step.tested}",
            )
            for step in steps.itertuples()
        ),
        f"The genes of the first draw. SNR is positive where {study.wrapper_class} is higher. "
        "Innovation is 1 for a gene uncorrelated with the earlier ones, and 0 if they explain it.",
    )


def _methods(studies: Iterable[Findings]) -> Iterator[str]:
    yield page.bullets(
        [
            "Features are standardised, and ranked by SNR = (mean₁ \N{MINUS SIGN} mean₂) / "
            "(sd₁ + sd₂), on the training samples alone. "
            "k pairs are the k highest and the k lowest.",
            "Weighted voting adds up each feature's SNR times its distance from the midpoint of "
            "the class means. The SVM is linear, with C = 1.",
            "Fisher is the paper's plain discriminant, with the pseudo-inverse once features reach "
            "samples. Shrunk Fisher is the form that invarix uses for prediction.",
            "More than two classes are told apart by one against all, each with its own features.",
            "“Largest class” is the error of always naming the commonest tested class. "
            "It is drawn where a curve comes near it.",
            "The paper does not give its mixed draw, so ours is repeated. Its 422 yeast genes "
            "could not be found; the catalogue's yeast set is the public one of 384.",
            "A verdict compares figures by a fixed rule and is no significance test.",
        ]
    )
    inputs = ((s.dataset, name, page.code(sha)) for s in studies for name, sha in s.inputs.items())
    table = page.table(("Dataset", "File", "SHA-256"), inputs)
    yield page.folded(f"Inputs (invarix {__version__})", table)
