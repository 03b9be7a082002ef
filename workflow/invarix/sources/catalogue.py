"""Named datasets, and the complete settings of one entry under `datasets:`."""

from copy import deepcopy
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from invarix.errors import InputError
from invarix.files import ROOT
from invarix.sources.manifest import Spec

SOURCES = ("expression", "cel", "quantifications", "geo", "tcga", "published", "bundled")
LOCAL_FILES = ("expression", "cel", "quantifications", "samples", "layout")
_CLASS_RULE = ("label", "classes", "class_words", "ignore_words", "other_class")
# A user's key on the left makes the catalogue's keys on the right untrue.
_VOIDS = {
    **dict.fromkeys(("where", "subset", "exclude", "platform", "tissue"), ("sizes",)),
    **dict.fromkeys(("label", "ignore_words", "other_class"), ("sizes",)),
    **dict.fromkeys(("classes", "class_words"), ("sizes", *_CLASS_RULE[1:])),
    **dict.fromkeys(("tcga", "tcga_source"), ("sizes", "cohort_sizes")),
    "group": ("group_pattern",),
    "geo_files": ("scale",),
}


@cache
def catalogue() -> dict[str, Spec]:
    text = (ROOT / "config" / "catalogue.yaml").read_bytes()
    listed: dict[str, Spec] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return listed


def resolve(entry: str | dict[str, Any]) -> Spec:
    """The catalogue's settings for an entry, if it names any, under the user's own."""
    own: Spec = {"name": entry} if isinstance(entry, str) else deepcopy(dict(entry))
    name = own.setdefault("name", own.get("from"))
    as_published = own.pop("protocol", "default") == "published"
    spec: Spec = {}
    if "from" in own or not any(key in own for key in SOURCES):
        spec = _look_up(own.pop("from", name))
    published = spec.pop("as_published", {})
    if as_published:
        spec = spec | {"group": None} | published
    for key in own.keys() & _VOIDS.keys():
        if own[key] != spec.get(key):
            spec = {kept: value for kept, value in spec.items() if kept not in _VOIDS[key]}
    spec |= own
    _check(spec)
    return dict(sorted(spec.items()))


def source_of(spec: Spec) -> str:
    return next(key for key in SOURCES if key in spec)


def bundled_files(name: str) -> dict[str, Path]:
    folder = ROOT / "resources" / "bundle" / name
    return {"expression": folder / "expression.tsv.gz", "samples": folder / "samples.tsv"}


def local_inputs(spec: Spec) -> list[Path]:
    """The files and folders that a dataset reads and that no download provides."""
    if "bundled" in spec:
        return list(bundled_files(spec["bundled"]).values())
    return [Path(spec[key]) for key in LOCAL_FILES if spec.get(key)]


def needs_download(spec: Spec) -> bool:
    fetches_layout = "cel" in spec and "layout" not in spec
    return fetches_layout or any(key in spec for key in ("geo", "tcga", "published", "annotation"))


def as_list(value: Any) -> list[str]:
    """A setting that takes one value or several, as text."""
    if value is None:
        return []
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _look_up(name: str) -> Spec:
    if name not in catalogue():
        nearest = get_close_matches(str(name).lower(), catalogue(), n=1)
        raise InputError(
            f"datasets: '{name}' is not in the catalogue and names no source. "
            + (f"Did you mean '{nearest[0]}'? " if nearest else "")
            + f"Give it one of {', '.join(SOURCES[:5])}, or choose from: {', '.join(catalogue())}."
        )
    spec = deepcopy(catalogue()[name])
    if "unavailable" in spec:
        raise InputError(f"datasets: '{name}' cannot be run. {spec['unavailable']}")
    return spec


def _check(spec: Spec) -> None:
    place = f"datasets: '{spec['name']}'"
    if len(sources := [key for key in SOURCES if key in spec]) > 1:
        raise InputError(f"{place} has two sources, {' and '.join(sources)}. Keep one.")
    if sources[0] in ("cel", "quantifications") and "samples" not in spec:
        raise InputError(f"{place} has no labels. Add `samples:`, the path of its sample sheet.")
    if sources == ["expression"] and "scale" not in spec:
        raise InputError(
            f"{place} does not say what its values are. Add `scale:` linear (intensities), "
            "counts, or log2 (anything already transformed)."
        )
    if "classes" in spec and "class_words" in spec:
        raise InputError(f"{place} has both `classes` and `class_words`. Keep one.")
