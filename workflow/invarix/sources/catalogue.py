"""Named datasets, and the complete settings of one entry under `datasets:`."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from typing import Any, TypeAlias

import yaml

from invarix.errors import InputError, nearest
from invarix.files import ROOT
from invarix.sources.kinds import KINDS
from invarix.spec import DatasetSpec

Entry: TypeAlias = dict[str, Any]  # as YAML gives it
_CLASS_RULE = ("classes", "class_words", "ignore_words", "other_class")
# A user's key on the left makes the catalogue's keys on the right untrue.
_VOIDS = {
    **dict.fromkeys(("where", "subset", "exclude", "platform", "tissue"), ("sizes",)),
    **dict.fromkeys(("label", "ignore_words", "other_class"), ("sizes",)),
    **dict.fromkeys(("classes", "class_words"), ("sizes", *_CLASS_RULE)),
    **dict.fromkeys(("tcga", "tcga_source"), ("sizes", "cohort_sizes")),
    "group": ("group_pattern",),
    "geo_files": ("scale",),
}
# Each of its studies says the rest: which samples, which classes and what scale.
_OF_JOINED_STUDIES = (
    *("name", "studies", "validate_on", "positive", "prevalence", "operating_point"),
    *("covariates", "genes", "batch", "citation", "note"),
)
_LACKING = {
    "samples": "has no labels. Add `samples:`, the path of its sample sheet.",
    "transcripts": "has no reference. Add `transcripts:`, a FASTA file such as GENCODE's.",
    "scale": "does not say what its values are. Add `scale:` linear (intensities), counts, "
    "or log2 (anything already transformed).",
}


@cache
def catalogue() -> dict[str, Entry]:
    text = (ROOT / "config" / "catalogue.yaml").read_bytes()
    listed: dict[str, Entry] = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return listed


def resolve(entry: str | Mapping[str, Any]) -> DatasetSpec:
    """The catalogue's settings for an entry, if it names any, under the user's own."""
    own: Entry = {"name": entry} if isinstance(entry, str) else deepcopy(dict(entry))
    name = own.setdefault("name", own.get("from"))
    as_published = own.pop("protocol", "default") == "published"
    settings: Entry = {}
    if "from" in own or not any(kind.key in own for kind in KINDS):
        settings = _look_up(own.pop("from", name))
    published = settings.pop("as_published", {})
    if as_published:
        settings = settings | {"group": None} | published
    for key in own.keys() & _VOIDS.keys():
        if own[key] != settings.get(key):
            settings = {kept: value for kept, value in settings.items() if kept not in _VOIDS[key]}
    settings |= own
    _check(settings)
    return DatasetSpec(**settings)


def _look_up(name: str) -> Entry:
    if name not in catalogue():
        keys = [kind.key for kind in KINDS if kind.key not in ("published", "bundled")]
        raise InputError(
            f"datasets: '{name}' is not in the catalogue and names no source "
            f"({', '.join(keys)}). {nearest(name, catalogue())}"
        )
    settings = deepcopy(catalogue()[name])
    if "unavailable" in settings:
        raise InputError(f"datasets: '{name}' cannot be run. {settings['unavailable']}")
    return settings


def _check(settings: Entry) -> None:
    place = f"datasets: '{settings['name']}'"
    kinds = [kind for kind in KINDS if kind.key in settings]
    if len(kinds) > 1:
        raise InputError(f"{place} has two sources, {kinds[0].key} and {kinds[1].key}. Keep one.")
    for key in kinds[0].needs:
        if key not in settings:
            raise InputError(f"{place} {_LACKING[key]}")
    if "studies" in settings and (keys := sorted(settings.keys() - _OF_JOINED_STUDIES)):
        raise InputError(f"{place} joins `studies`, so `{keys[0]}` belongs with each of those.")
    if "classes" in settings and "class_words" in settings:
        raise InputError(f"{place} has both `classes` and `class_words`. Keep one.")
