"""The transcriptome study's list of datasets, under the protocol that its config names."""

from collections.abc import Mapping
from typing import Any

from invarix.sources.catalogue import catalogue


def unavailable(study: Mapping[str, Any]) -> dict[str, str]:
    """The listed datasets that the catalogue knows cannot be run, with its reason."""
    return {
        entry: catalogue()[entry]["unavailable"]
        for entry in study["datasets"]
        if isinstance(entry, str) and "unavailable" in catalogue().get(entry, {})
    }


def runnable(study: Mapping[str, Any]) -> list[dict[str, Any]]:
    left_out = list(unavailable(study))
    listed = (entry for entry in study["datasets"] if entry not in left_out)
    entries = [{"name": entry} if isinstance(entry, str) else entry for entry in listed]
    return list(map(_as_published, entries)) if study["protocol"] == "published" else entries


def _as_published(entry: Mapping[str, Any]) -> dict[str, Any]:
    unlogged = {"transform": "none"} if entry.get("scale") == "counts" else {}
    ungrouped = {key: value for key, value in entry.items() if not key.startswith("group")}
    return unlogged | ungrouped | {"protocol": "published"}
