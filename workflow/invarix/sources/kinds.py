"""Everything that a dataset downloads, including what only its own files can tell.

Fetch everything that a dataset's settings name.
"""

from pathlib import Path

from invarix.sources.catalogue import needs_download
from invarix.sources.manifest import Fetcher, Manifest, Spec, paths


def fetch_dataset(spec: Spec, downloads_folder: str | Path, mirror: str | Path | None) -> Manifest:
    fetcher = Fetcher(Path(downloads_folder), str(mirror) if mirror else None)
    if not needs_download(spec):
        return {"files": []}
    from invarix.sources import geo, tcga  # local data must not pay for importing requests

    if "geo" in spec:
        geo.fetch_study(spec, fetcher)
    elif "tcga" in spec:
        tcga.fetch_cohorts(spec, fetcher)
    elif "published" in spec:
        for role, file in sorted(spec["published"]["files"].items()):
            fetcher.get(role, file["url"], f"sha256:{file['sha256']}")
    if "annotation" in spec:
        geo.fetch_annotation(spec["annotation"], fetcher)
    return {"files": fetcher.files}


def fetch_inputs(spec: Spec, downloads_folder: str | Path, mirror: str | None) -> Manifest:
    """`fetch_dataset`, and the layout of the chip that the chosen CEL files name."""
    manifest = fetch_dataset(spec, downloads_folder, mirror)
    if ("cel" in spec or paths(manifest, "cel")) and "layout" not in spec:
        layout = _fetch_layout(spec, manifest, downloads_folder, mirror)
        Fetcher(Path(downloads_folder), mirror, manifest["files"]).add("layout", layout)
    return manifest


def _fetch_layout(spec: Spec, manifest: Manifest, folder: str | Path, mirror: str | None) -> Path:
    from invarix.preprocess.labels import select_samples
    from invarix.sources.geo import list_geo
    from invarix.sources.local import list_local
    from invarix.sources.raw_arrays import layout_for

    listing = (list_geo if "geo" in spec else list_local)(spec, manifest)
    rows = select_samples(listing.fields, spec, listing.place).rows
    chosen = [listing.fields["sample"][row] for row in rows]
    return layout_for(spec.get("cel") or paths(manifest, "cel"), chosen, folder, mirror)
