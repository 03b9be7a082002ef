"""Draw one dataset's results and write its share of the report."""

from pathlib import Path

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.models.model_file import from_arrays
from invarix.models.portable import file_guarantee
from invarix.report.chapter import chapter
from invarix.report.evidence import MOST_GENES
from invarix.report.figures import draw_results
from invarix.report.findings import Findings, ModelResult, Rows
from invarix.report.style import write_svg
from invarix.store import write_store
from invarix.tsv import read_tsv


def run(
    dataset: str,
    held_out: list[str],
    tables: list[str],
    permutation: list[str],
    confounding: list[str],
    validation: list[str],
    part: str,
    folder: str,
    order: list[str],
    **figures: str,
) -> None:
    """`order` holds the models' folder names, and `tables` paths that end in <kind>/<model>.tsv."""
    cohort = Dataset.load(dataset)
    findings = Findings(
        folder,
        cohort,
        [_model_result(cohort, model, held_out, tables) for model in order],
        *map(_all_rows, (permutation, confounding, validation)),
    )
    drawings = draw_results(findings)
    for name, path in figures.items():
        write_svg(drawings[name], path)
    write_store(part, chapter(findings, drawings), {})


def _all_rows(paths: list[str]) -> Rows:
    return [row for path in paths for row in read_tsv(path)]


def _model_result(cohort: Dataset, model: str, blocks: list[str], tables: list[str]) -> ModelResult:
    result = HeldOut.load([path for path in blocks if Path(path).parent.name == model])
    predictor = from_arrays(result.fitted, {})
    own = {path.parent.name: path for path in map(Path, tables) if path.stem == model}
    return ModelResult(
        model,
        result,
        file_guarantee(cohort, result.model, predictor),
        len(predictor.columns),
        predictor.details.get("choice", ""),
        signature=read_tsv(own.pop("signatures"), limit=MOST_GENES),
        **{kind: read_tsv(path) for kind, path in own.items()},
    )
