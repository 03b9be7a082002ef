"""Match ids that two files write in different letter case."""

from collections import Counter
from collections.abc import Collection, Sequence


def respelled(wanted: Sequence[str], present: Collection[str]) -> list[str]:
    """`wanted` as `present` spells it. Ids that only case tells apart, on either side, are kept."""
    exact = set(present)
    if exact.issuperset(wanted):
        return list(wanted)
    spelling = {name.casefold(): name for name in exact}
    uses = Counter(name.casefold() for name in (*exact, *set(wanted)))
    return [
        spelling.get(key, name) if uses[key := name.casefold()] == 2 and name not in exact else name
        for name in wanted
    ]
