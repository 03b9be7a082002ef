"""Download what a dataset needs, and record it in a manifest, which is all that loading needs."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.sources.kinds import kind_of, source_downloads
from invarix.spec import DatasetSpec

Manifest: TypeAlias = dict[str, Any]  # {"files": [{"role", "url", "path", "sha256", ...}]}
_GEO_FOLDERS = {"GSE": "series", "GDS": "datasets", "GPL": "platforms", "GSM": "samples"}


def fetch(spec: DatasetSpec, downloads: str | Path, mirror: str | Path | None) -> Manifest:
    fetcher = Fetcher(Path(downloads), str(mirror) if mirror else None)
    if source_downloads(spec):
        import_module(kind_of(spec).module).fetch(spec, fetcher)
    if spec.annotation:
        fetcher.get_annotation(spec.annotation)
    return fetcher.manifest


@dataclass
class Fetcher:
    """Downloads files and lists each under the role that it plays for the dataset."""

    folder: Path
    mirror: str | None
    manifest: Manifest = field(default_factory=lambda: {"files": []})

    def get(self, role: str, url: str, checksum: str | None = None, **facts: str) -> Path:
        from invarix.io.download import download  # loading must not pay for requests

        path = download(url, self.folder, self.mirror, checksum)
        self.add(role, path, url=url, **facts)
        return path

    def add(self, role: str, path: Path, **facts: str) -> None:
        entry = {"role": role, "path": str(path), "sha256": sha256_of(path), **facts}
        self.manifest["files"].append(entry)

    def get_annotation(self, platform: str) -> None:
        """The gene symbols of a GEO platform, which any source may ask for."""
        self.get("annotation", f"{geo_folder(platform)}/annot/{platform}.annot.gz")


def geo_folder(accession: str) -> str:
    stub = re.sub(r"\d{1,3}$", "nnn", accession)
    return f"https://ftp.ncbi.nlm.nih.gov/geo/{_GEO_FOLDERS[accession[:3]]}/{stub}/{accession}"


def entries(manifest: Manifest, role: str) -> list[dict[str, str]]:
    return [entry for entry in manifest.get("files", []) if entry["role"] == role]


def paths(manifest: Manifest, role: str) -> list[Path]:
    return [Path(entry["path"]) for entry in entries(manifest, role)]


def verified_hashes(manifest: Manifest) -> dict[str, str]:
    """File name to SHA-256, once each file is known to be what was downloaded."""
    hashes = {}
    for entry in manifest.get("files", []):
        path = Path(entry["path"])
        if not path.is_file() or sha256_of(path) != entry["sha256"]:
            raise InputError(
                f"{path} was removed or changed after its download. "
                "Run again with `--forcerun download_dataset` to fetch it anew."
            )
        hashes[path.name] = entry["sha256"]
    return hashes
