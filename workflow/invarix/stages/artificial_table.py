"""Join the parts of the artificial study into one table."""

from invarix.tsv import read_tsv, write_tsv

_SETTINGS = ("clean", "sample", "class")


def run(parts: list[str], accuracy: str) -> None:
    rows = [row for part in parts for row in read_tsv(part)]
    rows.sort(
        key=lambda r: (_SETTINGS.index(r["setting"]), int(r["n"]), float(r["d"]), int(r["repeat"]))
    )
    write_tsv(accuracy, list(rows[0]), rows)
