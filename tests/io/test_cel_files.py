import zipfile

import numpy as np
import pytest

from affy_files import write_tar
from invarix.errors import InputError
from invarix.io.affymetrix.cel_files import holds_cel_files, open_cel_files

MEMBERS = {"raw/b.CEL.gz": b"second", "a.cel": b"first", "raw/._b.CEL.gz": b"", "a.CHP": b""}


def contents(path):
    with open_cel_files(path) as files:
        return [(file.name, file.read()) for file in files]


@pytest.mark.parametrize("form", ["folder", "zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_every_container_gives_the_same_files(tmp_path, form):
    path = tmp_path / f"arrays.{form}"
    if form == "folder":
        (path / "raw").mkdir(parents=True)
        for name, content in MEMBERS.items():
            (path / name).write_bytes(content)
    elif form == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in MEMBERS.items():
                archive.writestr(name, content)
    else:
        write_tar(path, MEMBERS, f"w:{form[4:]}")
    assert holds_cel_files(path)
    assert contents(path) == [("a.cel", b"first"), ("b.CEL.gz", b"second")]


def test_archive_writes_no_file(tmp_path):
    path = write_tar(tmp_path / "in" / "a.tgz", {"../out.CEL": b"x"}, "w:gz")
    assert contents(path) == [("out.CEL", b"x")]
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


@pytest.mark.parametrize(("mode", "damage"), [("w", "cut"), ("w:gz", "cut"), ("w:gz", "changed")])
def test_damaged_archive_is_refused(tmp_path, mode, damage):
    path = write_tar(tmp_path / "a.tar", {"a.CEL": np.random.default_rng(0).bytes(99999)}, mode)
    whole = path.read_bytes()
    path.write_bytes(whole[:50000] + (b"" if damage == "cut" else b"1234" + whole[50004:]))
    with pytest.raises(InputError, match=r"a\.tar: is damaged"):
        contents(path)


def test_no_arrays(tmp_path):
    (tmp_path / "table.csv").write_text("a,b")
    assert not holds_cel_files(tmp_path)
    assert not holds_cel_files(tmp_path / "table.csv")
    for paths, message in [(tmp_path, "holds no file"), ("absent", "no such"), ([], "No CEL")]:
        with pytest.raises(InputError, match=message):
            contents(paths)
