"""Fetch everything that a dataset's settings name."""

from pathlib import Path

from invarix.sources.catalogue import needs_download
from invarix.sources.manifest import Fetcher, Manifest, Spec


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
