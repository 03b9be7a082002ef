"""Find the sample sheet's samples among those of a data file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from invarix.errors import InputError, listed
from invarix.io.layout import plain
from invarix.io.spelling import respelled


def locate_samples(
    wanted: Sequence[str] | None, present: Sequence[str], where: str
) -> tuple[list[int], list[str]]:
    """The position of each wanted sample (by default, of all), and a note of those left out."""
    position = {name: i for i, name in enumerate(present)}
    if wanted is None:
        if not present or "" in position:
            raise InputError(
                f"{where}: {'a sample has no id' if present else 'no samples were found'}. "
                "Give a header, a first column of ids, and numbers in the other cells."
            )
        wanted = present[:-1] if is_total(present[-1]) and len(present) > 1 else present
    wanted, counts = respelled(wanted, present), Counter(present)
    if repeated := [name for name in dict.fromkeys(wanted) if counts[name] > 1]:
        raise InputError(
            f"{where}: the sample id {listed(repeated)} appears more than once. "
            "Give each sample its own id, and tie replicates together with `group`."
        )
    if missing := [name for name in wanted if name not in position]:
        spare = sorted(position.keys() - {*wanted, ""}, key=position.__getitem__)
        raise InputError(
            f"{where}: has no sample {listed(missing)}, which the sample sheet lists. "
            f"{_hint(missing, spare)}Correct the id, or take that row out of the sheet."
        )
    left_out = sorted(position.keys() - {*wanted, ""}, key=position.__getitem__)
    notes = [f"{Path(where).name}: left out {listed(left_out)}: not among the listed samples."]
    return [position[name] for name in wanted], notes if left_out else []


def is_total(name: str) -> bool:
    return plain(name) in ("total", "totals", "grandtotal", "sum")


def _hint(missing: list[str], spare: list[str]) -> str:
    def loose(name: str) -> str:
        return plain(name).removeprefix("x").lstrip("0")  # as R and spreadsheets change ids

    alike = {loose(name): name for name in spare}
    for name in missing:
        if loose(name) in alike:
            return f"It has '{alike[loose(name)]}' where the sheet has '{name}'. "
    return f"It has {listed(spare, 3)}, which the sheet lacks. " if spare else ""
