"""Small generated arrays and layouts."""

import io
import tarfile

import numpy as np

SIDE = 40


def intensities(seed):
    random = np.random.default_rng(seed)
    return np.round(random.normal(100, 10, SIDE**2) + random.lognormal(4, 1.5, SIDE**2), 1)


def text_cel(values, chip="Toy"):
    lines = ["[CEL]", "Version=3", "", "[HEADER]", f"Cols={SIDE}", f"Rows={SIDE}"]
    lines += [f"DatHeader=[0..46160] \x14 {chip}.1sq \x14", "", "[INTENSITY]"]
    lines += [f"NumberCells={SIDE**2}", "CellHeader=X\tY\tMEAN\tSTDV\tNPIXELS"]
    lines += [f"{i % SIDE:3}\t{i // SIDE:3}\t{value}\t1.5\t 25" for i, value in enumerate(values)]
    return "\r\n".join([*lines, "", "[MASKS]", "NumberCells=0", ""]).encode()


def text_cdf(probe_sets, chip="Toy"):
    lines = ["[CDF]", "[Chip]", f"Name={chip}", f"Rows={SIDE}", f"Cols={SIDE}"]
    lines.append(f"NumberOfUnits={len(probe_sets)}")
    for unit, (name, cells) in enumerate(probe_sets.items()):
        lines += [f"[Unit{unit}_Block1]", f"Name={name}", f"NumCells={len(cells)}"]
        lines.append("CellHeader=X\tY\tPBASE\tTBASE")
        lines += [f"Cell{n}={c % SIDE}\t{c // SIDE}\tA\tT" for n, c in enumerate(cells, 1)]
    return "\n".join(lines).encode()


def write_tar(path, members, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path
