"""The stages of rules/clinical.smk: panels of few genes, and clinical fields."""

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.jobs import In, Out
from invarix.tsv import read_tsv, write_tsv


def panels(
    held_out: list[In],
    others: list[In],
    validated: list[In],
    validation: list[In],
    table: Out,
    elsewhere: Out,
) -> None:
    """`held_out` ends with the model of no limit. For each model and each of `others`,
    `validated` has its calls and `validation` its row."""
    from invarix.evaluation.panels import ELSEWHERE_COLUMNS, PANEL_COLUMNS, Tested, panel_tables

    cohorts, calls = list(map(Dataset.load, others)), map(read_tsv, validated)
    found = []
    for path in held_out:
        result, folder = HeldOut.load([path]), table.parent.name
        cells = {
            "genes": result.model.options.get("max_genes"),
            "model": result.model.name,
            "features": float(result.sizes.mean()),
            "model_file": f"{folder}/models/{path.stem}.json",
            "gene_list": f"{folder}/signatures/{path.stem}.tsv",
        }
        trials = {cohort.name: result.on_cohort(cohort, next(calls)) for cohort in cohorts}
        found.append((cells, Tested(result.performance, trials)))
    within, across = panel_tables(found[:-1], full=found[-1][1])
    # Where a cohort lacks too many of a panel's genes, the file that was tested is a refit.
    rows = (row for path in validation for row in read_tsv(path))
    tested = {(row["model"], row["validated_on"]): row["model_file"] for row in rows}
    for row in across:
        row["model_file"] = tested.get((row["model"], row["validated_on"]))
    write_tsv(table, PANEL_COLUMNS, within)
    write_tsv(elsewhere, ELSEWHERE_COLUMNS, across)


def covariates(
    dataset: In, held_out: In, fields: list[str], seed: int, table: Out, subgroups: Out
) -> None:
    from invarix.evaluation import covariates as compare
    from invarix.evaluation.cross_validation import task_of
    from invarix.models.portable import preprocessing_for
    from invarix.models.registry import build_learner
    from invarix.preprocess.covariates import covariates_of

    cohort, result = Dataset.load(dataset), HeldOut.load([held_out])
    found = covariates_of(cohort, fields)
    task = task_of(cohort, preprocessing_for(cohort, result.model))
    rows = compare.covariate_rows(found, build_learner(result.model, seed), task, result)
    write_tsv(table, compare.COVARIATE_COLUMNS, rows)
    write_tsv(subgroups, compare.SUBGROUP_COLUMNS, compare.subgroup_rows(found, result))
