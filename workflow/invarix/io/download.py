"""Checked, shared downloads, from the network or from a mirror of it.

Files are kept as <folder>/<host>/<path>, so a folder of downloads is itself a mirror.

Tell a complete data file from what servers send in its place.
"""

import hashlib
import json
import logging
import re
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path
from time import sleep
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import pooch
import requests
from filelock import FileLock
from isal import igzip, isal_zlib
from tqdm import tqdm

from invarix.errors import InputError
from invarix.files import atomic_path, sha256_of

GZIP_MAGIC = b"\x1f\x8b"
PACKED = (".gz", ".tgz")
DAMAGE: tuple[Any, ...] = (
    EOFError,
    igzip.BadGzipFile,
    isal_zlib.error,
    tarfile.TarError,
)


class BadContent(Exception):
    """A reply that is not the file asked for. The text completes "<address>: ..."."""


def check_content(path: Path, name: str) -> None:
    with open(path, "rb") as stream:
        start = stream.read(512).lstrip().lower()
    if not start:
        raise BadContent("it is empty")
    if start.startswith(b"<") and (b"html" in start or b"<?xml" in start):
        raise BadContent("it is a web page (an error or a CAPTCHA), not data")
    try:
        if name.endswith(PACKED):
            with igzip.open(path) as unpacked:
                while unpacked.read(1 << 20):
                    pass
        elif name.endswith(".tar"):
            with tarfile.open(path) as archive:
                archive.getmembers()
                if path.stat().st_size < archive.offset + tarfile.BLOCKSIZE:
                    raise EOFError  # cut between two members, which tarfile takes for the end
    except DAMAGE:
        raise BadContent("the archive is cut short or damaged") from None


def undo_transfer_gzip(path: Path, name: str) -> None:
    """Decode a reply marked as gzip-encoded, unless that gzip is the .gz file's own."""
    try:
        with igzip.open(path) as decoded:
            if name.endswith(PACKED) and not decoded.peek(2).startswith(GZIP_MAGIC):
                return
            with atomic_path(path) as partial, open(partial, "wb") as stream:
                shutil.copyfileobj(decoded, stream)
    except DAMAGE:
        raise BadContent("the gzip-encoded reply is cut short or damaged") from None


WAITS = (1.0, 3.0, 9.0, 27.0)  # seconds before each new attempt
LONGEST_WAIT = 120.0
TIMEOUT = (15.0, 60.0)  # seconds to connect, and between two pieces of a reply
PASSING_STATUSES = {403, 408, 425, 429, 500, 502, 503, 504}  # NCBI's 403s come and go

Result = TypeVar("Result")
logger = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)


class NotFound(InputError):
    """The server or the mirror has no such file."""


def download(
    url: str,
    folder: str | Path,
    mirror: str | Path | None,
    checksum: str | None = None,
    *,
    check: Callable[[Path], None] | None = None,
    stored_as: str | None = None,
) -> Path:
    """Return the complete, checked copy of `url` under `folder`, fetching it if need be.

    `checksum` is `md5:...` or `sha256:...`; without one, the SHA-256 of the first download is
    recorded and guards the copy. `check` raises `BadContent` for a reply to ask for again.
    `stored_as` is the <host>/<path> of a query, whose address cannot name a file.
    """
    url = re.sub("^ftp://", "https://", url)
    place = _place(url) if stored_as is None else _place(f"//{stored_as}")
    target = Path(folder) / place
    record = target.with_name(f".{target.name}.json")
    local = _mirror_folder(mirror)
    if local and not (local / place).is_file():
        if checksum and target.is_file() and _matches(target, checksum):
            return target
        raise NotFound(f"The mirror has no {local / place}. Put a copy of {url} there.")

    def inspect(path: Path) -> None:
        check_content(path, target.name)
        if check:
            check(path)

    # Two mirrors may hold different bytes under one name, so a copy is tied to its origin.
    address = _address(url, mirror)
    origin = sha256_of(local / place) if local else hashlib.sha256(address.encode()).hexdigest()
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if _is_current(target, record, origin, checksum):
            return target
        for leftover in target.parent.glob(".partial-*"):
            if leftover.name.split("-", 2)[2] == target.name:
                leftover.unlink()
        logger.info("Fetching %s", target.name)
        with atomic_path(target) as partial:
            if local:
                _copy(local / place, partial, checksum, inspect)
            else:
                _with_retries(address, lambda: _receive(address, partial, checksum, inspect))
        with atomic_path(record) as partial:
            partial.write_text(json.dumps({"origin": origin, "sha256": sha256_of(target)}))
    return target


def list_folder(url: str, mirror: str | Path | None) -> list[str]:
    """The file names in a folder of a server or mirror; none if it has no such folder."""
    if local := _mirror_folder(mirror):
        return sorted(path.name for path in (local / _place(url)).glob("[!.]*"))
    address = _address(url, mirror)

    def read_index() -> list[str]:
        reply = requests.get(address, timeout=TIMEOUT)
        reply.raise_for_status()
        return sorted({unquote(name) for name in re.findall(r'href="([^"/?]+)"', reply.text)})

    try:
        return _with_retries(address, read_index)
    except NotFound:
        return []


def _place(url: str) -> Path:
    parts = urlsplit(url)
    place = Path(parts.netloc, unquote(parts.path).lstrip("/"))
    if not parts.netloc or ".." in place.parts:
        raise InputError(f"{url} is not the plain address of a file. Give https://host/path.")
    return place


def _mirror_folder(mirror: str | Path | None) -> Path | None:
    if not mirror or re.match("https?://", str(mirror), re.IGNORECASE):
        return None
    folder = Path(unquote(urlsplit(str(mirror)).path) if "file://" in str(mirror) else mirror)
    if not (folder := folder.expanduser()).is_dir():
        raise InputError(f"mirror: {mirror} is neither a folder nor an http(s) address. Mend it.")
    return folder


def _address(url: str, mirror: str | Path | None) -> str:
    return f"{str(mirror).rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _matches(path: Path, checksum: str) -> bool:
    algorithm, _, digest = checksum.rpartition(":")
    return bool(pooch.file_hash(str(path), algorithm or "sha256") == digest.lower())


def _is_current(target: Path, record: Path, origin: str, checksum: str | None) -> bool:
    if not target.is_file():
        return False
    if checksum:
        return _matches(target, checksum)
    expected = {"origin": origin, "sha256": sha256_of(target)}
    return record.is_file() and record.read_text() == json.dumps(expected)


def _verify(path: Path, checksum: str | None, inspect: Callable[[Path], None]) -> None:
    inspect(path)
    if checksum and not _matches(path, checksum):
        raise BadContent(f"its checksum is not the expected {checksum}")


def _copy(
    source: Path, partial: Path, checksum: str | None, inspect: Callable[[Path], None]
) -> None:
    shutil.copyfile(source, partial)
    try:
        _verify(partial, checksum, inspect)
    except BadContent as fault:
        raise InputError(f"{source}: {fault}. Put a fresh copy in the mirror.") from None


def _receive(
    address: str, partial: Path, checksum: str | None, inspect: Callable[[Path], None]
) -> None:
    encodings: list[str] = []

    def keep_bytes_as_sent(reply: requests.Response, **_: object) -> None:
        # Servers label .gz files as gzip-encoded; decoding those would change the file.
        encodings.append(reply.raw.headers.pop("Content-Encoding", "").lower())

    name = Path(urlsplit(address).path).name
    with tqdm(desc=name[:40], total=1, unit="B", unit_scale=True, delay=2) as progress:
        pooch.HTTPDownloader(
            progressbar=progress,
            chunk_size=1 << 16,
            timeout=TIMEOUT,
            headers={"Accept-Encoding": "identity"},
            hooks={"response": keep_bytes_as_sent},
        )(address, str(partial), None)
    if "gzip" in encodings[-1] and not (checksum and _matches(partial, checksum)):
        undo_transfer_gzip(partial, name)
    _verify(partial, checksum, inspect)


def _with_retries(address: str, attempt: Callable[[], Result]) -> Result:
    shown = re.sub("//[^/]*@", "//", address).partition("?")[0]  # without a mirror's password
    waits = list(WAITS)
    while True:
        asked = 0.0
        try:
            return attempt()
        except requests.HTTPError as error:
            status = error.response.status_code
            if status in (404, 410):
                raise NotFound(
                    f"{shown} does not exist (HTTP {status}). Check the accession or the mirror."
                ) from None
            fault = f"the server answered HTTP {status}"
            if status not in PASSING_STATUSES:
                waits.clear()
            if (delay := error.response.headers.get("Retry-After", "")).isdecimal():
                asked = min(float(delay), LONGEST_WAIT)
        except requests.Timeout:
            fault = "the server did not answer in time"
        except requests.RequestException:
            fault = "the connection failed or was cut"
        except BadContent as error:
            fault = str(error)
        if not waits:
            raise InputError(
                f"Could not download {shown}: {fault}. Try again later, or set `mirror:` to a "
                "folder that holds the file as <host>/<path>."
            )
        wait = max(waits.pop(0), asked)
        logger.warning("%s: %s; trying again in %.0f s", shown, fault, wait)
        sleep(wait)
