"""Everything that a dataset downloads, including what only its own files can tell."""

from pathlib import Path

from invarix.sources.fetch import fetch_dataset
from invarix.sources.manifest import Fetcher, Manifest, Spec, paths


def fetch_inputs(spec: Spec, downloads_folder: str | Path, mirror: str | None) -> Manifest:
    """`fetch_dataset`, and the layout of the chip that the chosen CEL files name."""
    manifest = fetch_dataset(spec, downloads_folder, mirror)
    if ("cel" in spec or paths(manifest, "cel")) and "layout" not in spec:
        layout = _fetch_layout(spec, manifest, downloads_folder, mirror)
        Fetcher(Path(downloads_folder), mirror, manifest["files"]).add("layout", layout)
    return manifest


def _fetch_layout(spec: Spec, manifest: Manifest, folder: str | Path, mirror: str | None) -> Path:
    from invarix.cohorts.arrays import layout_for
    from invarix.cohorts.geo import list_geo
    from invarix.cohorts.labels import select_samples
    from invarix.cohorts.local import list_local

    listing = (list_geo if "geo" in spec else list_local)(spec, manifest)
    rows = select_samples(listing.fields, spec, listing.place).rows
    chosen = [listing.fields["sample"][row] for row in rows]
    return layout_for(spec.get("cel") or paths(manifest, "cel"), chosen, folder, mirror)
