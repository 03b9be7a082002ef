import gzip
import hashlib
import random
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from invarix.errors import InputError
from invarix.io.download import NotFound, download, list_folder
from loopback import Reply, cut, serve
from public_files import put, tar_of

TEXT = b"".join(b"probe%d\t%d\n" % (i, i * i) for i in range(2000))
PACKED = gzip.compress(TEXT, mtime=0)
URL = "https://data.invalid/set/file.txt.gz"
LARGE_URL = "https://data.invalid/RAW.tar"
PLACE = "data.invalid/set/file.txt.gz"
MD5 = f"md5:{hashlib.md5(PACKED).hexdigest()}"
ENCODED = {"Content-Encoding": "gzip"}
FAULTS = {
    "HTTP 429": Reply(status=429),
    "HTTP 403": Reply(status=403),
    "HTTP 503": Reply(status=503),
    "connection failed or was cut": cut(PACKED),
    "cut short or damaged": Reply(PACKED[:-20]),
    "web page": Reply(b"\n<!DOCTYPE html><html><body>Are you a robot?</body></html>"),
    "is empty": Reply(),
    "checksum": Reply(gzip.compress(b"something else")),
}


@pytest.fixture
def folder(tmp_path, mirror):
    put(mirror, PLACE, PACKED)
    return tmp_path / "downloads"


def data_files(folder):
    return [p.name for p in folder.rglob("*") if p.is_file() and p.suffix not in (".lock", ".json")]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried_with_growing_waits(server, folder, waits, fault):
    server.script["file.txt.gz"] = [FAULTS[fault]] * 2
    assert download(URL, folder, server.url, MD5).read_bytes() == PACKED
    assert len(waits) == 2 and waits[0] < waits[1]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_named_and_leaves_no_file(server, folder, fault):
    server.script["file.txt.gz"] = [FAULTS[fault]] * 9
    with pytest.raises(InputError, match=f"file.txt.gz: .*{fault}.*mirror"):
        download(URL, folder, server.url, MD5)
    assert data_files(folder) == []


def test_a_404_is_not_retried(server, folder):
    with pytest.raises(NotFound, match="404"):
        download("https://data.invalid/other.txt", folder, server.url)
    assert len(server.requests) == 1


def test_retry_after_is_obeyed(server, folder, waits):
    server.script["file.txt.gz"] = [Reply(status=429, headers={"Retry-After": 17})]
    download(URL, folder, server.url)
    assert waits == [17]


def test_a_silent_server_times_out(server, folder, monkeypatch):
    monkeypatch.setattr("invarix.io.download.TIMEOUT", 0.05)
    server.shutdown()  # it still listens, but never answers
    with pytest.raises(InputError, match="did not answer in time"):
        download(URL, folder, server.url)


@pytest.mark.parametrize(
    ("name", "sent", "stored"),
    [("a.txt", PACKED, TEXT), ("a.gz", PACKED, PACKED), ("a.gz", gzip.compress(PACKED), PACKED)],
    ids=["plain", "own-gzip", "gzip-twice"],
)
def test_a_gzip_encoded_reply_gives_the_file_itself(server, folder, name, sent, stored):
    server.script[name] = [Reply(sent, headers=ENCODED)]
    assert download(f"https://data.invalid/{name}", folder, server.url).read_bytes() == stored


@pytest.mark.parametrize("length", [1024, 1700])
def test_a_tar_cut_at_or_within_a_member_is_refused(mirror, folder, length):
    put(mirror, "data.invalid/a.tar", tar_of({"a": b"1" * 500, "b": b"2" * 500})[:length])
    with pytest.raises(InputError, match="cut short"):
        download("https://data.invalid/a.tar", folder, mirror)


def test_a_copy_is_reused_until_it_is_damaged(server, folder):
    path = download(URL, folder, server.url)
    download(URL.replace("https", "ftp"), folder, server.url)
    assert len(server.requests) == 1
    path.write_bytes(gzip.compress(b"edited"))
    assert download(URL, folder, server.url).read_bytes() == PACKED


def test_a_copy_from_another_mirror_is_not_reused(server, folder, tmp_path):
    put(tmp_path / "other", PLACE, gzip.compress(b"a test file"))
    download(URL, folder, tmp_path / "other")
    assert download(URL, folder, server.url).read_bytes() == PACKED


def test_runs_at_once_download_once(server, folder):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda _: download(URL, folder, server.url), range(4)))
    assert {path.read_bytes() for path in paths} == {PACKED}
    assert len(server.requests) == 1


@pytest.fixture
def large(mirror):
    content = tar_of({"array": random.Random(0).randbytes(1 << 20)})
    put(mirror, "data.invalid/RAW.tar", content)
    return content


def test_a_large_file_arrives_over_a_line_that_always_breaks(server, folder, large, waits):
    server.cut_after = 1 << 17
    assert download(LARGE_URL, folder, server.url).read_bytes() == large
    assert server.starts == list(range(0, len(large), 1 << 17))
    assert set(waits) == {1.0}
    assert data_files(folder) == ["RAW.tar"]


@pytest.mark.parametrize("changes", [False, True])
def test_a_later_run_goes_on_unless_the_file_has_changed(server, mirror, folder, large, changes):
    server.cut_after = 1 << 19
    server.script["RAW.tar"] = [None, *[FAULTS["web page"]] * 4]
    with pytest.raises(InputError, match="web page"):
        download(LARGE_URL, folder, server.url)
    if changes:
        large = tar_of({"array": random.Random(1).randbytes(1 << 20)})
        put(mirror, "data.invalid/RAW.tar", large)
    assert download(LARGE_URL, folder, server.url).read_bytes() == large
    assert server.starts[1] == (0 if changes else 1 << 19)


@pytest.mark.parametrize(
    "answer", [None, Reply(status=416), Reply(b"x", 206, {"Content-Range": "bytes 7-7/8"})]
)
def test_a_server_without_ranges_sends_the_file_whole(server, folder, large, answer):
    server.script["RAW.tar"] = [cut(large), answer]
    assert download(LARGE_URL, folder, server.url).read_bytes() == large


def test_the_progress_bar_counts_what_had_arrived(server, folder, large, monkeypatch, caplog):
    monkeypatch.setattr("invarix.io.download.PROGRESS_SECONDS", 0)
    server.cut_after = 1 << 19
    with caplog.at_level("INFO"):
        download(LARGE_URL, folder, server.url)
    shares = [int(share) for share in re.findall(r"(\d+)% of \S*RAW.tar", caplog.text)]
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 100)


def test_attempts_end_when_none_gets_further(server, folder, large):
    server.script["RAW.tar"] = [cut(large)] * 20
    with pytest.raises(InputError, match="was cut"):
        download(LARGE_URL, folder, server.url)
    assert len(server.requests) == 5


def test_an_untrusted_certificate_is_named_at_once(tmp_path, mirror, folder, waits, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serve(mirror, tls) as server:
        with pytest.raises(InputError, match=r"certificate is not trusted.*REQUESTS_CA_BUNDLE"):
            download(URL, folder, server.url)
        assert waits == []
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert download(URL, folder, server.url).read_bytes() == PACKED


def test_downloads_can_be_their_own_mirror(server, folder):
    download(URL, folder, server.url)
    assert download(URL, folder, folder).read_bytes() == PACKED


def test_a_folder_mirror_is_checked_too(mirror, folder):
    with pytest.raises(InputError, match="checksum"):
        download(URL, folder, mirror, "sha256:" + "0" * 64)
    with pytest.raises(NotFound, match="mirror has no"):
        download(URL + "2", folder, mirror)
    with pytest.raises(InputError, match="neither a folder nor"):
        download(URL, folder, mirror / "typo")


def test_an_address_cannot_lead_out_of_the_folder(mirror, folder):
    with pytest.raises(InputError, match="plain address"):
        download("https://data.invalid/%2e%2e/%2e%2e/file", folder, mirror)


def test_a_mirrors_password_is_kept_out_of_messages(server, folder):
    with pytest.raises(NotFound) as error:
        download(URL + "2", folder, server.url.replace("//", "//me:secret@"))
    assert "secret" not in str(error.value)


def test_folders_are_listed_alike_on_disk_and_on_a_server(server, mirror, folder):
    for source in (mirror, server.url):
        assert list_folder("https://data.invalid/set/", source, ".*gz") == ["file.txt.gz"]
        assert list_folder("https://data.invalid/none/", source, ".*gz") == []


def test_an_error_page_is_no_empty_folder(server, folder):
    server.script["set"] = [FAULTS["web page"]] * 6
    with pytest.raises(InputError, match="web page"):
        list_folder("https://data.invalid/set/", server.url, ".*gz")
    assert list_folder("https://data.invalid/set/", server.url, ".*gz") == ["file.txt.gz"]
    assert list_folder("https://data.invalid/set/", server.url, ".*tar") == []
