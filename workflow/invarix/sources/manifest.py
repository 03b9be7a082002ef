"""The record of what was fetched for one dataset, which is all that loading needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from invarix.errors import InputError
from invarix.files import sha256_of

Spec: TypeAlias = dict[str, Any]
Manifest: TypeAlias = dict[str, Any]  # {"files": [{"role", "url", "path", "sha256", ...}]}


@dataclass
class Fetcher:
    """Downloads files and lists each under the role that it plays for the dataset."""

    folder: Path
    mirror: str | None
    files: list[dict[str, str]] = field(default_factory=list)

    def get(self, role: str, url: str, checksum: str | None = None, **facts: str) -> Path:
        from invarix.io.download import download  # loading must not pay for requests

        path = download(url, self.folder, self.mirror, checksum)
        self.add(role, path, url=url, **facts)
        return path

    def add(self, role: str, path: Path, **facts: str) -> None:
        self.files.append({"role": role, "path": str(path), "sha256": sha256_of(path), **facts})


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
