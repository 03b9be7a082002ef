"""The config as typed values, and the size and files of their jobs."""

import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from invarix.errors import InputError, nearest
from invarix.models.registry import ModelEntry, ModelSpec, parse_id
from invarix.sources import kinds
from invarix.sources.catalogue import resolve
from invarix.spec import AUTO, DatasetSpec

Named = TypeVar("Named", DatasetSpec, ModelSpec)
FOLDER = r"\w[\w.-]*"
_LONGEST_FOLDER = 100  # bytes
_TAKEN = re.compile(r"logs|\w+_study|.*\.(tsv|html)", re.IGNORECASE)  # by other results
# Models that share a job: they load the same code, and a Gram matrix or a search of gene pairs.
_CREWS = {
    "l2": "svm-l2-(?!monotone).*",
    "l1": "svm-l1-(?!monotone).*",
    "monotone": "svm-.*-monotone",
}
# Each with the power of the samples that a clear signal saves.
_SLOW_WORK = {"monotone": ("The exact search of gene pairs", 0), "l1": ("Fitting the l1 SVMs", 1.5)}
# These solve all folds as one batch, so dividing them would repeat nearly all the work.
_ONE_BATCH = re.compile(f"{_CREWS['l2']}|{_CREWS['monotone']}")
_TREES_PER_JOB = 100
_PANEL_SIZES = (5, 10, 20, 50)
# Estimates decide how work is divided, and never a result.
_JOB_SECONDS = 300  # long enough for the cost of submitting a job not to matter
_LONG_SECONDS = 300  # of one processor; a run warns of SVMs that may take longer
_SEARCH_FITS = 100  # a search of gene pairs costs about this many fits, however few it serves
_BEST_CASE = 0.1  # the share of an estimate that a clear signal can bring it down to
# Seconds per fold at 100 x 10,000, and the powers by which samples and features raise that.
# They fit labels without signal, the slowest case (docs/performance.md).
_FOLD_COSTS = (
    ("auto", 0.006, 1.15, 0.7),
    ("monotone", 0.005, 1.0, 2.0),
    ("ktsp", 0.006, 1.0, 0.5),
    ("svm-l1", 0.008, 2.5, 0.5),
    ("svm-l2", 0.003, 1.15, 0.8),
    ("forest", 0.4, 1.2, 0.5),
    ("autoencoder", 0.5, 1.2, 0.2),
    ("wrapper", 0.1, 1.0, 1.0),
    ("", 0.02, 1.0, 1.0),
)


def as_json(settings: Any) -> str:
    """A job's structured parameter. The order of keys causes no rerun."""
    return json.dumps(settings, sort_keys=True, separators=(",", ":"))


def folder_name(name: str) -> str:
    """A name as it appears in paths, where it can neither lead elsewhere nor upset a shell."""
    safe = re.sub(r"^[.-]+", "_", re.sub(r"[^\w.-]+", "_", name))
    return safe.encode()[:_LONGEST_FOLDER].decode(errors="ignore")


def by_folder(entries: Iterable[Named], kind: str) -> dict[str, Named]:
    """Named entries under their folder names, which must differ by more than case."""
    found: dict[str, Named] = {}
    names: dict[str, str] = {}
    for entry in entries:
        name, folder = entry.name, folder_name(entry.name)
        if (other := names.get(folder.casefold())) is not None:
            raise InputError(
                f"The {kind}s '{other}' and '{name}' would be written to the same place. "
                "Remove one, or give it another `name`."
            )
        if kind == "dataset" and _TAKEN.fullmatch(folder):
            raise InputError(f"A dataset cannot be called '{name}': other results use that name.")
        names[folder.casefold()] = name
        found[folder] = entry
    return found


@dataclass(frozen=True)
class Surroundings:
    """What only the workflow knows about a path, as it may be a module of a larger one."""

    prefixed: Callable[[str], str] = str
    is_made: Callable[[str], bool] = lambda path: False  # by a rule

    def holds(self, path: str | Path) -> bool:
        return os.path.exists(path) or self.is_made(str(path))

    def locate(self, path: Path) -> str:
        """Under the module's prefix if it is there, and otherwise as the config gives it."""
        prefixed = self.prefixed(str(path))
        return prefixed if prefixed != str(path) and self.holds(prefixed) else str(path)


class Analysis:
    """Datasets to cross-validate with models, each under the folder name that a wildcard holds.

    In a `survey` only the scores count: there is no stress test and no fit on all samples, and a
    job that fails leaves a note of its cause, so that the run goes on.
    """

    def __init__(
        self,
        folder: Path,
        datasets: Iterable[str | dict[str, Any]],
        models: Iterable[ModelEntry],
        config: Mapping[str, Any],
        surroundings: Surroundings,
        survey: bool = False,
    ) -> None:
        self.folder, self.survey, self._surroundings = folder, survey, surroundings
        gene_table = None if survey else config["gene_table"]
        specs = (replace(resolve(entry), gene_table=gene_table) for entry in datasets)
        self.datasets = by_folder(specs, "dataset")
        self.models = by_folder(map(ModelSpec.of, models), "model")
        self.known = dict(self.models)  # with those that only `panels` asks for
        sizes = sorted(config["panel_sizes"] or _PANEL_SIZES)
        self.panels = [self._auto_of(int(size)) for size in sizes] + [self._auto_of(None)]
        self.seed: int = config["seed"]
        self.folds: int = config["cross_validation"]["folds"]
        self.repeats: int = config["cross_validation"]["repeats"]
        self._repeats_per_job = config["cross_validation"].get("repeats_per_job")
        for spec in self.datasets.values():
            self._require_others(spec, "validate_on", spec.validate_on)
            self._require_others(spec, "studies", spec.studies)
            self._require_separate_studies(spec)

    def _auto_of(self, size: int | None) -> str:
        """The name of `auto` with so many genes. If `models` has it too, it is fitted once."""
        for name, spec in self.models.items():
            is_plain = spec.id == "auto" and "pairs" not in spec.options
            if is_plain and spec.options.get("max_genes") == size:
                return name
        name = f"panel-{size}" if size else "auto"
        while name in map(str.casefold, self.known):
            name += "_"
        self.known[name] = ModelSpec("auto", name, {"max_genes": size} if size else {})
        return name

    @property
    def featured(self) -> str:
        return min(self.models, key=lambda name: self.models[name].precedence)

    def _require_others(self, spec: DatasetSpec, key: str, names: Iterable[str]) -> None:
        others = [other.name for other in self.datasets.values() if other is not spec]
        for name in names:
            if name not in others:
                mend = nearest(name, others) if others else "Add it to `datasets`."
                raise InputError(
                    f"Dataset '{spec.name}' has '{name}' under `{key}`, "
                    f"which is none of the other datasets. {mend}"
                )

    def _require_separate_studies(self, spec: DatasetSpec) -> None:
        for name in spec.studies:
            if self.datasets[folder_name(name)].studies:
                raise InputError(
                    f"Dataset '{spec.name}' has '{name}' under `studies`, which itself joins "
                    "studies. List those in its place."
                )
        for name in spec.validate_on:
            if joined := self.datasets[folder_name(name)].studies:
                raise InputError(
                    f"Dataset '{spec.name}' has '{name}' under `validate_on`, which joins several "
                    f"laboratories. List them one by one: {', '.join(joined)}."
                )
            if name in spec.studies:
                raise InputError(
                    f"Dataset '{spec.name}' has '{name}' under both `studies` and `validate_on`. "
                    "Remove it from `validate_on`: each study is left out and tested anyway."
                )

    @cached_property
    def located(self) -> dict[str, DatasetSpec]:
        """The datasets with their files' true paths. Ask only once every rule is defined."""

        def locate(spec: DatasetSpec) -> DatasetSpec:
            files = kinds.local_files(spec).items()
            paths: dict[str, Any] = {key: self._surroundings.locate(path) for key, path in files}
            return replace(spec, **paths)

        return {dataset: locate(spec) for dataset, spec in self.datasets.items()}

    def user_files(self, dataset: str) -> list[Path]:
        """Relative to the working folder if they lie in it, so that moving it reruns nothing."""
        spec, here = self.located[dataset], Path.cwd()
        own = kinds.local_files(spec).values()
        if spec.reads:  # the reads and the transcripts are inputs of RSEM's own jobs
            return [Path(str(spec.samples)), *kinds.gene_files(spec).values()]
        return [
            path.relative_to(here) if path not in own and path.is_relative_to(here) else path
            for path in kinds.local_inputs(spec)
        ]

    @cached_property
    def shapes(self) -> dict[str, kinds.Shape]:
        """A file that a rule makes is not measured, since its size would change during a run."""
        shapes = {
            dataset: kinds.Shape(200, kinds.USUAL_FEATURES)
            if any(self._surroundings.is_made(str(path)) for path in self.user_files(dataset))
            else kinds.estimated_shape(spec)
            for dataset, spec in self.located.items()
        }
        for dataset in filter(self.studies, self.datasets):
            samples, features = zip(*map(shapes.__getitem__, self.studies(dataset)), strict=True)
            shapes[dataset] = kinds.Shape(sum(samples), min(features))
        return shapes

    def seconds(self, dataset: str, model: ModelSpec, fits: int) -> float:
        _, each, by_samples, by_features = next(row for row in _FOLD_COSTS if row[0] in model.id)
        samples, features = self.shapes[dataset]
        if "monotone" in model.id and fits:
            fits = max(fits, _SEARCH_FITS)
        if pairs := model.options.get("pairs"):
            features = min(features, 2 * pairs)
        fits *= 6 if self.datasets[dataset].operating_point else 1  # with its inner folds
        return fits * each * (samples / 100) ** by_samples * (features / 1e4) ** by_features

    def warnings(self, waiting: Iterable[tuple[str, str]]) -> list[str]:
        """Of the datasets and models still to be cross-validated, the SVMs that may take long."""
        slow: dict[tuple[str, str], list[ModelSpec]] = {}
        for dataset, model in waiting:
            spec = self.models[model]
            for crew in filter(lambda crew: re.fullmatch(_CREWS[crew], spec.id), _SLOW_WORK):
                slow.setdefault((dataset, crew), []).append(spec)
        found = []
        for (dataset, crew), specs in slow.items():
            seconds = sum(self.seconds(dataset, spec, self.folds * self.repeats) for spec in specs)
            if seconds > _LONG_SECONDS:
                (samples, features), (work, saved) = self.shapes[dataset], _SLOW_WORK[crew]
                least = seconds * _BEST_CASE * min(100 / samples, 1) ** saved
                found.append(
                    f"Warning: '{self.datasets[dataset].name}' has about {samples:,} samples and "
                    f"{float(f'{features:.2g}'):,.0f} features. {work} will take from "
                    f"{_duration(least)} with a clear signal to "
                    f"{_duration(seconds)} with none, divided by the cores. With more than two "
                    "classes, each takes that long. To leave it out, list `models` in the config "
                    f"without {', '.join(spec.name for spec in specs)}."
                )
        return found

    def crews(self) -> dict[str, list[str]]:
        """The models that are cross-validated in one job, under a name for each such job."""
        crews = {
            name: sorted(model for model, spec in self.models.items() if re.fullmatch(ids, spec.id))
            for name, ids in _CREWS.items()
        }
        return {name: models for name, models in crews.items() if len(models) > 1}

    def blocks(self, dataset: str, model: str) -> list[str]:
        """The repeats of each job, as `first-last` counted from 1."""
        if _ONE_BATCH.fullmatch(self.known[model].id) or self.studies(dataset):
            return _runs(self.repeats, self.repeats)
        # A few round sizes only, so that a slightly different estimate divides the work alike.
        fitting = _JOB_SECONDS / self.seconds(dataset, self.known[model], self.folds)
        size = next((size for size in (100, 10, 5, 2) if size <= fitting), 1)
        return _runs(self.repeats, self._repeats_per_job or size)

    def manifests(self, dataset: str) -> list[str]:
        """The list of a dataset's downloads, if it has any."""
        fetched = kinds.needs_download(self.datasets[dataset])
        return [f"{self.folder}/{dataset}/manifest.json"] if fetched else []

    def block_files(self, dataset: str, model: str) -> list[str]:
        stem = f"{self.folder}/{dataset}/blocks/{model}"
        return [f"{stem}/{block}.npz" for block in self.blocks(dataset, model)]

    def tree_files(self, dataset: str, model: str, block: str) -> list[str]:
        """A forest's runs of trees. None for other models, or where a forest is fitted whole."""
        spec = self.known[model]
        is_whole = "pairs" in spec.options or self.datasets[dataset].operating_point
        trees = 0 if is_whole else parse_id(spec.id)[1].get("n_trees", 0)
        stem = f"{self.folder}/{dataset}/trees"
        return [f"{stem}/{run}/{block}.npz" for run in _runs(trees, _TREES_PER_JOB)]

    def each(self, *names: str) -> list[str]:
        """These intermediate files of every dataset."""
        return [f"{self.folder}/{dataset}/{name}" for dataset in self.datasets for name in names]

    def pairs(self) -> list[tuple[str, str]]:
        return [(dataset, model) for dataset in self.datasets for model in self.models]

    def has_batches(self, dataset: str) -> bool:
        return self.datasets[dataset].batch not in (None, AUTO)

    def studies(self, dataset: str) -> list[str]:
        """The datasets that this one joins. They are its folds, in one repeat."""
        return list(map(folder_name, self.datasets[dataset].studies))

    def study_files(self, dataset: str) -> list[str]:
        return [f"{self.folder}/{study}/dataset.npz" for study in self.studies(dataset)]

    def others(self, dataset: str) -> list[str]:
        """The datasets that this one is validated on."""
        return list(dict.fromkeys(map(folder_name, self.datasets[dataset].validate_on)))


def needs(
    shape: Callable[[Any], kinds.Shape] = lambda wildcards: kinds.Shape(100, kinds.USUAL_FEATURES),
    seconds: Callable[[Any], float] = lambda wildcards: 120,
    copies: int = 8,
) -> dict[str, Callable[[Any, int], int]]:
    """A rule's `resources`, for a job that holds `copies` of the matrix. Retries double both."""

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return (1000 + math.ceil(copies * 8e-6 * math.prod(shape(wildcards)))) << (attempt - 1)

    def runtime(wildcards: Any, attempt: int) -> int:
        return (10 + math.ceil(4 * seconds(wildcards) / 60)) << (attempt - 1)

    return {"mem_mb": mem_mb, "runtime": runtime}


def _duration(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:,.0f} hours"


def _runs(count: int, size: int) -> list[str]:
    return [f"{start + 1}-{min(start + size, count)}" for start in range(0, count, size)]
