"""Download what a dataset needs, and record it in a manifest, which is all that loading needs."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from invarix.errors import InputError
from invarix.files import sha256_of
from invarix.sources.kinds import kind_of, source_downloads
from invarix.spec import DatasetSpec

Manifest: TypeAlias = dict[str, Any]  # "files": [{"role", "path", "sha256", ...}], "notes"
_GEO_QUERY = "www.ncbi.nlm.nih.gov/geo/query"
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

    def get(
        self,
        role: str,
        url: str,
        checksum: str | None = None,
        facts: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Path:
        """`facts` go into the manifest, and `options` to `download`."""
        from invarix.io.download import download  # loading must not pay for requests

        path = download(url, self.folder, self.mirror, checksum, **options)
        self.add(role, path, url=url, **facts or {})
        return path

    def add(self, role: str, path: Path, **facts: str) -> None:
        entry = {"role": role, "path": str(path), "sha256": sha256_of(path), **facts}
        self.manifest["files"].append(entry)

    def get_annotation(
        self, platform: str, optional: bool = False, submitters: bool = True
    ) -> None:
        """A GEO platform's gene symbols: from GEO's own annotation, or the submitter's table."""
        try:
            url = f"{geo_folder(platform)}/annot/{platform}.annot.gz"
            self.get("annotation", url, doubt_404=True)
            return
        except InputError as error:
            first_fault = error
        if not submitters:
            return
        try:
            url = f"https://{_GEO_QUERY}/acc.cgi?targ=self&acc={platform}&form=text&view=full"
            self.get("annotation", url, stored_as=f"{_GEO_QUERY}/{platform}.soft", check=_is_table)
            note = "are from the submitter's table, as GEO's own annotation was not found."
        except InputError as error:
            faults = f"Found no annotation of {platform}. {first_fault} {error}"
            if not optional:
                raise InputError(faults) from None
            logging.getLogger(__name__).warning(faults)
            note = (
                "could not be fetched, from GEO's annotation or from the submitter's table. "
                "`--forcerun download_dataset` tries again."
            )
        self.manifest.setdefault("notes", []).append(f"The gene symbols of {platform} {note}")


def _is_table(path: Path) -> None:
    """Plain text has no checksum, and only its last line shows that it is whole."""
    from invarix.io.download import BadContent

    text = path.read_bytes()
    is_cut = b"!platform_table_begin" in text and b"!platform_table_end" not in text
    if is_cut or b"^PLATFORM" not in text:
        raise BadContent("it is not a platform's whole table")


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
