"""The stages of rules/prepare.smk: from a config entry to a dataset and its folds."""

import json
import logging
from pathlib import Path

from invarix.dataset import Dataset
from invarix.errors import InputError
from invarix.files import write_text
from invarix.jobs import In, Out
from invarix.spec import DatasetSpec
from invarix.store import write_store
from invarix.tsv import write_matrix, write_tsv

logger = logging.getLogger(__name__)


def download(spec: DatasetSpec, manifest: Out, downloads: Path, mirror: str = "") -> None:
    from invarix.sources.fetch import fetch

    fetched = fetch(spec, downloads, mirror or None)
    write_text(manifest, json.dumps(fetched, indent=1, sort_keys=True))


def measure(
    spec: DatasetSpec,
    manifests: list[In],
    quantifications: list[In],
    studies: list[In],
    measured: Out,
    downloads: Path,
    mirror: str = "",
) -> None:
    from invarix.sources import load
    from invarix.sources.fetch import fetch

    fetched = json.loads(manifests[0].read_bytes()) if manifests else {"files": []}
    if not all(Path(file["path"]).exists() for file in fetched["files"]):
        fetched = fetch(spec, downloads, mirror or None)  # the folder has been cleared
    fetched |= {"quantifications": quantifications, "studies": studies}
    load.measure(spec, fetched).save(measured)


def design(spec: DatasetSpec, measured: In, dataset: Out) -> None:
    from invarix.sources import load

    cohort = load.design(Dataset.load(measured), spec)
    for note in cohort.notes:
        logger.info(note)
    cohort.save(dataset)


def normalise(measured: In, table: Out) -> None:
    from invarix.preprocess.genes import only_allowed
    from invarix.preprocess.normalise import Preprocessing

    cohort = only_allowed(Dataset.load(measured))
    values = Preprocessing.of(cohort).apply(cohort.matrix)
    write_matrix(table, ["feature", *cohort.samples], cohort.features, values.T)


def rank_genes(measured: In, table: Out) -> None:
    from invarix.evaluation.signature import RANKING_COLUMNS, ranking_rows
    from invarix.preprocess.genes import only_allowed

    write_tsv(table, RANKING_COLUMNS, ranking_rows(only_allowed(Dataset.load(measured))))


def split(dataset: In, splits: Out, folds: int, repeats: int, seed: int) -> None:
    from invarix.evaluation.splits import assign_folds, study_folds

    cohort = Dataset.load(dataset)
    if cohort.studies:
        write_store(splits, {}, {"folds": study_folds(cohort.studies)})
        return
    try:
        assignment = assign_folds(cohort.labels, cohort.groups, folds, repeats, seed)
    except InputError as error:
        raise InputError(f"Dataset '{cohort.name}': {error}") from None
    if (made := assignment.max() + 1) < folds:
        logger.info(f"The smallest class allows only {made} folds.")
    write_store(splits, {}, {"folds": assignment})
