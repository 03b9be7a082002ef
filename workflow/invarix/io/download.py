"""Checked, shared downloads, from the network or from a mirror of it.

Files are kept as <folder>/<host>/<path>, so a folder of downloads is itself a mirror. Until a
file is whole and checked it is a hidden `.part`, from which a cut transfer goes on.
"""

import hashlib
import json
import logging
import re
import shutil
import sys
import tarfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from time import sleep
from types import SimpleNamespace
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import requests
from filelock import FileLock
from isal import igzip, isal_zlib
from tqdm import tqdm

from invarix.errors import InputError
from invarix.files import atomic_path, sha256_of

WAITS = (1.0, 3.0, 9.0, 27.0)  # seconds before each new attempt, counted anew after any progress
LONGEST_WAIT = 120.0
TIMEOUT = (15.0, 60.0)  # seconds to connect, and between two pieces of a reply
PASSING_STATUSES = {403, 408, 425, 429, 500, 502, 503, 504}  # NCBI's 403s come and go
DOUBTED_404S = 2  # so do its 404s; but most are true, so they get fewer attempts
PROGRESS_SECONDS = 2.0
_PIECE_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_PACKED = (".gz", ".tgz")
_DAMAGE: tuple[Any, ...] = (EOFError, igzip.BadGzipFile, isal_zlib.error, tarfile.TarError)

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class NotFound(InputError):
    """The server or the mirror has no such file."""


class BadContent(Exception):
    """A reply that is not the file asked for. The text completes "<address>: ..."."""


def download(
    url: str,
    folder: str | Path,
    mirror: str | Path | None,
    checksum: str | None = None,
    *,
    check: Callable[[Path], None] | None = None,
    stored_as: str | None = None,
    doubt_404: bool = False,
) -> Path:
    """Return the complete, checked copy of `url` under `folder`, fetching it if need be.

    `checksum` is `md5:...` or `sha256:...`; without one, the SHA-256 of the first download is
    recorded and guards the copy. `check` raises `BadContent` for a reply to ask for again.
    `stored_as` is the <host>/<path> of a query, whose address cannot name a file.
    `doubt_404` is for a file whose absence would change the result.
    """
    url = re.sub("^ftp://", "https://", url)
    place = _place(url) if stored_as is None else _place(f"//{stored_as}")
    target = Path(folder) / place
    record, part = _beside(target, "json"), _beside(target, "part")
    local = _mirror_folder(mirror)
    if local and not (local / place).is_file():
        if checksum and target.is_file() and _matches(target, checksum):
            return target
        raise NotFound(f"The mirror has no {local / place}. Put a copy of {url} there.")
    address = _address(url, mirror)

    def verify() -> None:
        try:
            _check_content(part, target.name)
            if check:
                check(part)
            if checksum and not _matches(part, checksum):
                raise BadContent(f"its checksum is not the expected {checksum}")
        except (BadContent, InputError):
            part.unlink()
            raise

    def receive(address: str, doubt_404: bool) -> None:
        def attempt() -> None:
            is_encoded = _receive(address, part, target.name)
            if is_encoded and not (checksum and _matches(part, checksum)):
                _undo_transfer_gzip(part, target.name)
            verify()

        _with_retries(address, attempt, doubt_404, lambda: _size(part))

    # Two mirrors may hold different bytes under one name, so a copy is tied to its origin.
    origin = sha256_of(local / place) if local else _digest(address)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(_beside(target, "lock")):
        if _is_current(target, record, origin, checksum):
            return target
        logger.info("Fetching %s", target.name)
        if local:
            shutil.copyfile(local / place, part)
            try:
                verify()
            except BadContent as fault:
                raise InputError(
                    f"{local / place}: {fault}. Put a fresh copy in the mirror."
                ) from None
        elif mirror and stored_as:
            try:  # a plain file server has only the stored reply
                receive(_address(f"https://{stored_as}", mirror), False)
            except NotFound:
                receive(address, doubt_404)
        else:
            receive(address, doubt_404)
        part.replace(target)
        with atomic_path(record) as partial:
            partial.write_text(json.dumps({"origin": origin, "sha256": sha256_of(target)}))
    return target


def list_folder(url: str, mirror: str | Path | None, pattern: str) -> list[str]:
    """The names that match `pattern` in a folder of a server or mirror, if it has the folder."""

    def matching(names: Iterable[str]) -> list[str]:
        return sorted({name for name in names if re.fullmatch(pattern, name)})

    if local := _mirror_folder(mirror):
        return matching(path.name for path in (local / _place(url)).glob("[!.]*"))
    address = _address(url, mirror)

    def read_index() -> list[str]:
        reply = requests.get(address, timeout=TIMEOUT)
        reply.raise_for_status()
        names = matching(map(unquote, re.findall(r'href="(?:[^"]*/)?([^"/?]+)"', reply.text)))
        if not names and not re.search("Index of|Directory listing", reply.text):
            raise BadContent("it is a web page (an error or a CAPTCHA), not a folder's list")
        return names

    with suppress(NotFound):
        return _with_retries(address, read_index)
    return []


def _place(url: str) -> Path:
    parts = urlsplit(url)
    place = Path(parts.netloc, unquote(parts.path).lstrip("/"))
    if not parts.netloc or ".." in place.parts:
        raise InputError(f"{url} is not the plain address of a file. Give https://host/path.")
    return place


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name.lstrip('.')}.{ending}")


def _mirror_folder(mirror: str | Path | None) -> Path | None:
    if not mirror or re.match("https?://", str(mirror), re.IGNORECASE):
        return None
    folder = Path(unquote(urlsplit(str(mirror)).path) if "file://" in str(mirror) else mirror)
    if not (folder := folder.expanduser()).is_dir():
        raise InputError(f"mirror: {mirror} is neither a folder nor an http(s) address. Mend it.")
    return folder


def _address(url: str, mirror: str | Path | None) -> str:
    return f"{str(mirror).rstrip('/')}/{url.partition('://')[2]}" if mirror else url


def _digest(address: str) -> str:
    """What is recorded of an address, which may hold a mirror's password."""
    return hashlib.sha256(address.encode()).hexdigest()


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _matches(path: Path, checksum: str) -> bool:
    algorithm, _, digest = checksum.rpartition(":")
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, algorithm or "sha256").hexdigest() == digest.lower()


def _is_current(target: Path, record: Path, origin: str, checksum: str | None) -> bool:
    if not target.is_file():
        return False
    if checksum:
        return _matches(target, checksum)
    expected = {"origin": origin, "sha256": sha256_of(target)}
    return record.is_file() and record.read_text() == json.dumps(expected)


def _receive(address: str, part: Path, name: str) -> bool:
    """Fill `part`, from its end if it is of the same file. Whether it came gzip-encoded."""
    memo = _beside(part, "json")  # the address and the version of the file that `part` begins
    known: dict[str, str] = {}
    with suppress(OSError, ValueError):
        known = json.loads(memo.read_bytes())
    start = _size(part) if known.get("address") == _digest(address) else 0
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
        headers |= {"If-Range": known["version"]} if known["version"] else {}

    with requests.get(address, headers=headers, stream=True, timeout=TIMEOUT) as reply:
        goes_on = start and reply.status_code == requests.codes.partial_content
        fits = reply.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if reply.status_code == requests.codes.range_not_satisfiable or (goes_on and not fits):
            part.unlink(missing_ok=True)
            raise BadContent("the server could not go on from where the transfer was cut")
        reply.raise_for_status()
        # Servers label .gz files as gzip-encoded; decoding those would change the file.
        is_encoded = "gzip" in reply.raw.headers.pop("Content-Encoding", "").lower()
        pieces = reply.iter_content(_PIECE_BYTES)
        first = next(pieces, b"")
        if not goes_on:
            _check_start(first)  # before an error page can replace what has arrived
            start = 0
            part.unlink(missing_ok=True)
            memo.write_text(json.dumps({"address": _digest(address), "version": _version(reply)}))
        length = reply.headers.get("Content-Length", "")
        total = start + int(length) if length.isdecimal() else None
        with open(part, "ab") as stream, progress_bar(name[:40], total, "B", start) as bar:
            for piece in chain([first], pieces):
                bar.update(stream.write(piece))
    memo.unlink()
    return is_encoded


def progress_bar(title: str, total: int | None, unit: str, initial: int = 0) -> "tqdm[Any]":
    """Redrawn on a terminal. Elsewhere it is logged now and then, and `invarix run` shows that."""
    options: dict[str, Any] = {"unit": unit, "unit_scale": unit == "B", "initial": initial}
    if not sys.stderr.isatty():
        options |= {"file": SimpleNamespace(write=_log_bar), "mininterval": PROGRESS_SECONDS}
        if total:  # the share first, since a narrow terminal cuts the line
            options["bar_format"] = "{percentage:.0f}% of {desc} |{bar}{r_bar}"
    return tqdm(desc=title, total=total, delay=PROGRESS_SECONDS, **options)


def _log_bar(drawn: str) -> None:
    if drawn.strip():
        logger.info(drawn.strip())


def _version(reply: requests.Response) -> str:
    """What If-Range takes, so that the server sends a changed file whole."""
    tag = reply.headers.get("ETag", "")
    return tag if tag.startswith('"') else reply.headers.get("Last-Modified", "")


def _check_start(start: bytes) -> None:
    start = start[:512].lstrip().lower()
    if not start:
        raise BadContent("it is empty")
    if start.startswith(b"<") and (b"html" in start or b"<?xml" in start):
        raise BadContent("it is a web page (an error or a CAPTCHA), not data")


def _check_content(path: Path, name: str) -> None:
    """Tell a complete data file from what servers send in its place."""
    with open(path, "rb") as stream:
        _check_start(stream.read(_PIECE_BYTES))
    try:
        if name.endswith(_PACKED):
            with igzip.open(path) as unpacked:
                while unpacked.read(1 << 20):
                    pass
        elif name.endswith(".tar"):
            with tarfile.open(path) as archive:
                archive.getmembers()
                if path.stat().st_size < archive.offset + tarfile.BLOCKSIZE:
                    raise EOFError  # cut between two members, which tarfile takes for the end
    except _DAMAGE:
        raise BadContent("the archive is cut short or damaged") from None


def _undo_transfer_gzip(path: Path, name: str) -> None:
    """Decode a reply marked as gzip-encoded, unless that gzip is the .gz file's own."""
    try:
        with igzip.open(path) as decoded:
            if name.endswith(_PACKED) and not decoded.peek(2).startswith(_GZIP_MAGIC):
                return
            with atomic_path(path) as partial, open(partial, "wb") as stream:
                shutil.copyfileobj(decoded, stream)
    except _DAMAGE:
        path.unlink()
        raise BadContent("the gzip-encoded reply is cut short or damaged") from None


def _with_retries(
    address: str,
    attempt: Callable[[], Result],
    doubt_404: bool = False,
    arrived: Callable[[], int] = lambda: 0,
) -> Result:
    shown = re.sub("//[^/]*@", "//", address).partition("?")[0]  # without a mirror's password
    waits, doubts, most = list(WAITS), DOUBTED_404S * doubt_404, arrived()
    while True:
        asked = 0.0
        try:
            return attempt()
        except requests.HTTPError as error:
            status = error.response.status_code
            if status in (404, 410):
                if not (doubts and waits):
                    raise NotFound(
                        f"{shown} does not exist (HTTP {status}). "
                        "Check the accession or the mirror."
                    ) from None
                doubts -= 1
            elif status not in PASSING_STATUSES:
                waits.clear()
            fault = f"the server answered HTTP {status}"
            if (delay := error.response.headers.get("Retry-After", "")).isdecimal():
                asked = min(float(delay), LONGEST_WAIT)
        except requests.Timeout:
            fault = "the server did not answer in time"
        except requests.RequestException as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise InputError(
                    f"Could not download {shown}: the server's certificate is not trusted. If "
                    "your institution inspects or serves such traffic, set REQUESTS_CA_BUNDLE to "
                    "the file with its certificate."
                ) from None
            fault = "the connection failed or was cut"
        except BadContent as error:
            fault = str(error)
        if arrived() > most:
            waits, most = list(WAITS), arrived()
        if not waits:
            raise InputError(
                f"Could not download {shown}: {fault}. Try again later, or set `mirror:` to a "
                "folder that holds the file as <host>/<path>."
            )
        wait = max(waits.pop(0), asked)
        logger.warning("%s: %s; trying again in %.0f s", shown, fault, wait)
        sleep(wait)
