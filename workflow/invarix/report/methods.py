"""The report's account of its methods, software and sources."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions
from typing import Any

from markupsafe import Markup

from invarix import __version__
from invarix.report import page
from invarix.report.wording import describe_model

_PACKAGES = (
    "snakemake", "numpy", "scipy", "scikit-learn", "numba", "osqp", "highspy",
    "matplotlib", "seaborn",
)  # fmt: skip
_INVARIANT_SVMS = (
    "Invariant SVMs and the noise types: Lausser et al. (2020). Constraining classifiers in "
    "molecular analysis: invariance and robustness. J. R. Soc. Interface. "
    "doi:10.1098/rsif.2019.0612"
)
_GENE_SELECTION = (
    "Gene selection, voting and Fisher's discriminant: Yongxin Xi. A comparison study of model "
    "based and model free linear cancer classifiers."
)
_SELECTING_MODELS = ("weighted-voting", "fisher", "iwv", "wrapper")


def methods_blocks(models: Sequence[Mapping[str, Any]], seed: int) -> Markup:
    explanations = {
        "Cross-validation": "The samples are dealt into folds with like shares of each class. "
        "Each fold is classified by a model trained on the others, and the whole is repeated "
        f"with new folds (seed {seed}). All models see the same folds. Gene selection, tuning and "
        "the filling of missing values use the training samples only. The saved model is then "
        "fitted on all samples.",
        "Rates": "Accuracy is the share of right calls, and balanced accuracy the mean of that "
        "share over the classes. AUC is the area under the ROC curve, averaged over the classes "
        "if there are more than two. Each is taken over all held-out samples of a repeat, and "
        "then averaged over repeats. The majority baseline always names the largest class.",
        "Intervals": "Cross-validated rates have a 95% Wilson interval that counts each sample, "
        "or each group of related samples, once, however many repeats there are. That of "
        "balanced accuracy also allows for the size of each class. It is "
        "approximate, since folds share training samples. It does not cover differences between "
        "laboratories, which only another cohort can show.",
        "Verdict": "\N{LEFT DOUBLE QUOTATION MARK}Better than chance"
        "\N{RIGHT DOUBLE QUOTATION MARK} needs an interval of balanced accuracy that lies above "
        "guessing, a p-value of at most 0.05 if a permutation test was run, and no sign of "
        "confounding if batches are known.",
        "Invariance": "A model is invariant to a change if that change, applied to all the values "
        "of a sample, cannot alter the predicted class. A logarithm with a pseudo-count turns "
        "rescaling into nearly, but not exactly, a shift; such a model can do well in the stress "
        "test without an exact guarantee.",
    }
    selects = any("pairs" in m or m["model"].startswith(_SELECTING_MODELS) for m in models)
    return page.join(
        page.definitions(explanations),
        page.heading("Models"),
        page.table(["Model", "What it is"], [(page.code(m["name"]), _about(m)) for m in models]),
        page.heading("Software"),
        page.paragraph(", ".join(f"{name} {version}" for name, version in _versions().items())),
        page.heading("Citations"),
        page.bullets([_INVARIANT_SVMS, *([_GENE_SELECTION] if selects else [])]),
        page.paragraph("The studies behind the datasets are credited under Inputs."),
    )


def _about(model: Mapping[str, Any]) -> str:
    options = [f"{key} = {value}" for key, value in model.items() if key not in ("model", "name")]
    return describe_model(model["model"]) + (f" ({', '.join(options)})" if options else "")


def _versions() -> dict[str, str]:
    # A job's own environment may lack Snakemake, and then it is left out.
    found = {name: next(iter(distributions(name=name)), None) for name in _PACKAGES}
    installed = {name: package.version for name, package in found.items() if package}
    return {"invarix": __version__, "Python": platform.python_version(), **installed}
