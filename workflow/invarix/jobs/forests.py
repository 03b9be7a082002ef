"""Forests share their trees: a job grows a run of them, and each forest joins the runs it needs."""

from invarix.jobs.analysis import Analysis
from invarix.models.registry import parse_id

_TREES_PER_JOB = 100


def grown_trees(analysis: Analysis, dataset: str, model: str, block: str) -> list[str]:
    """The files of a forest's trees. None for other models, or for a forest on selected genes."""
    entry = analysis.models[model]
    trees = 0 if "pairs" in entry else parse_id(entry["model"])[1].get("n_trees", 0)
    return [
        f"{analysis.folder}/{dataset}/trees/{start + 1}-{min(start + _TREES_PER_JOB, trees)}"
        f"/{block}.bin"
        for start in range(0, trees, _TREES_PER_JOB)
    ]
