"""Everything that a dataset downloads, including what only its own files can tell."""

from pathlib import Path

from invarix.sources.fetch import fetch_dataset
from invarix.sources.manifest import Fetcher, Manifest, Spec


def fetch_inputs(spec: Spec, downloads_folder: str | Path, mirror: str | None) -> Manifest:
    """`fetch_dataset`, and the layout of the chip that local CEL files name."""
    manifest = fetch_dataset(spec, downloads_folder, mirror)
    if "cel" in spec and "layout" not in spec:
        from invarix.cohorts.arrays import layout_for
        from invarix.cohorts.local import chosen_arrays

        layout = layout_for(spec["cel"], chosen_arrays(spec), downloads_folder, mirror)
        Fetcher(Path(downloads_folder), mirror, manifest["files"]).add("layout", layout)
    return manifest
