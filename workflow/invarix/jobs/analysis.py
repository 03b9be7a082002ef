"""A list of datasets to cross-validate with a list of models, and the files that come of it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from invarix.errors import InputError, nearest
from invarix.jobs.effort import Shape, estimated_shape, repeats_per_job
from invarix.models.registry import parse_id
from invarix.sources.catalogue import as_list, needs_download, resolve

Entry = str | dict[str, Any]
FOLDER = r"\w[\w.-]*"
_LONGEST_FOLDER = 100  # bytes
_TAKEN = re.compile(r"logs|\w+_study|.*\.(tsv|html)", re.IGNORECASE)  # by other results
# These solve all folds as one quick batch, whose last digits would depend on its division.
_ONE_BATCH = re.compile("svm-l2-(?!monotone).*")


def folder_name(name: str) -> str:
    """A name as it appears in paths, where it can neither lead elsewhere nor upset a shell."""
    safe = re.sub(r"^[.-]+", "_", re.sub(r"[^\w.-]+", "_", name))
    return safe.encode()[:_LONGEST_FOLDER].decode(errors="ignore")


def by_folder(entries: Iterable[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    """Named entries under their folder names, which must differ by more than case."""
    found: dict[str, dict[str, Any]] = {}
    names: dict[str, str] = {}
    for entry in entries:
        name, folder = entry["name"], folder_name(entry["name"])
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


def model_entry(entry: Entry) -> dict[str, Any]:
    """A `models` entry as a mapping with a name, which by default spells out its options."""
    model = {"model": entry} if isinstance(entry, str) else dict(entry)
    family, _ = parse_id(model["model"])
    options = sorted(set(model) - {"model", "name"})
    for option in options:
        if option not in (known := (*family.options, "pairs")):
            raise InputError(
                f"The model {model['model']} has no option '{option}'. {nearest(option, known)}"
            )
    spelled = [model["model"], *(f"{option}-{_word(model[option])}" for option in options)]
    return {"name": "-".join(spelled), **model}


def _word(value: Any) -> str:
    if isinstance(value, Mapping):
        return "-".join(f"{key}-{_word(value[key])}" for key in sorted(value))
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass
class Analysis:
    """`datasets` and `models` are keyed by folder name, which is what wildcards hold."""

    folder: Path
    datasets: dict[str, dict[str, Any]]
    models: dict[str, dict[str, Any]]
    cross_validation: Mapping[str, Any]
    seed: int
    scores_only: bool = False  # no stress test and no fit on all samples
    tolerant: bool = False  # a job that fails leaves failure notes, and the run goes on
    _shapes: dict[str, Shape] = field(default_factory=dict)

    @classmethod
    def of(
        cls, folder: Path, datasets: Iterable[Entry], models: Iterable[Entry], **settings: Any
    ) -> Self:
        return cls(
            folder,
            by_folder(map(resolve, datasets), "dataset"),
            by_folder(map(model_entry, models), "model"),
            **settings,
        )

    def __post_init__(self) -> None:
        names = [spec["name"] for spec in self.datasets.values()]
        for spec in self.datasets.values():
            others = [name for name in names if name != spec["name"]]
            for name in as_list(spec.get("validate_on")):
                if name not in others:
                    mend = nearest(name, others) if others else "Add it to `datasets`."
                    raise InputError(
                        f"Dataset '{spec['name']}' has '{name}' under `validate_on`, "
                        f"which is none of the other datasets. {mend}"
                    )

    def source(self, dataset: str) -> dict[str, Any]:
        """The keys that say what the dataset is, and not what is done with it."""
        return {key: value for key, value in self.datasets[dataset].items() if key != "validate_on"}

    def shape(self, dataset: str) -> Shape:
        if dataset not in self._shapes:
            self._shapes[dataset] = estimated_shape(self.datasets[dataset])
        return self._shapes[dataset]

    def blocks(self, dataset: str, model: str) -> list[str]:
        """The repeats of each job, as `first-last` counted from 1."""
        repeats = self.cross_validation["repeats"]
        if _ONE_BATCH.fullmatch(self.models[model]["model"]):
            return [f"1-{repeats}"]
        size = self.cross_validation.get("repeats_per_job") or repeats_per_job(
            self.shape(dataset), self.models[model]["model"], self.cross_validation["folds"]
        )
        return [f"{start + 1}-{min(start + size, repeats)}" for start in range(0, repeats, size)]

    def manifests(self, dataset: str) -> list[str]:
        """The list of a dataset's downloads, if it has any."""
        fetched = needs_download(self.datasets[dataset])
        return [f"{self.folder}/{dataset}/manifest.json"] if fetched else []

    def prepared(self, dataset: str) -> str:
        return f"{self.folder}/{dataset}/dataset.bin"

    def splits(self, dataset: str) -> str:
        return f"{self.folder}/{dataset}/splits.bin"

    def held_out(self, dataset: str, model: str) -> list[str]:
        """The files that `HeldOut.load` joins."""
        stem = f"{self.folder}/{dataset}/held_out/{model}"
        return [f"{stem}/{block}.bin" for block in self.blocks(dataset, model)]

    def pairs(self) -> list[tuple[str, str]]:
        return [(dataset, model) for dataset in self.datasets for model in self.models]

    def files(self) -> list[str]:
        """Every intermediate file. A target lists them, or Snakemake overlooks a missing one."""
        steps = (self.prepared, self.splits)
        return [step(dataset) for dataset in self.datasets for step in steps] + [
            path for pair in self.pairs() for path in self.held_out(*pair)
        ]
