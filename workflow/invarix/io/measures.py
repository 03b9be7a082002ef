"""Tables that give a sample several columns: its expression, and p-values or the like."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from invarix.errors import InputError, listed
from invarix.io.ids import plain

# Words in a column's name, in any case and with any punctuation in place of the spaces.
_EXPRESSION = (
    "(avg |average )?signal|value|intensity|((raw|read|expected|norm|normali[sz]ed) )?counts?"
    "|reads|(log2? )?([fr]pkm|[tc]pm)|expr(ession)?|npx|c[tq]( mean)?"
)
_STATISTIC = (
    "detection( p( val(ue)?)?| score)?|(adj |detect )?[pq] val(ue)?s?|p adj|fdr|lfc se|base mean"
    "|log2? fc|(log2? )?fold change|ave expr|(bead |array )?std (dev|err)|(avg )?n beads|n arrays"
    "|(min|max) signal|abs call|mean|median|average"
)
_SHORT_STATISTIC = (
    "p|sd|se|sem|std|cv|var|variance|min|max|avg|sum|(grand )?totals?|stat|flags?|call"
)


def _affix(words: str) -> re.Pattern[str]:
    """Finds the words at a name's start, or at its end before any number that R adds."""
    words = words.replace(" ", r"[\W_]*")
    end = rf"(?:^|[\W_]+)(?P<end>{words})\)?(?:[\W_]+\d+)?$"
    return re.compile(rf"{end}|^(?P<start>{words})[\W_]+", re.IGNORECASE)


_MEASURE = _affix(f"{_STATISTIC}|{_EXPRESSION}|{_SHORT_STATISTIC}")
IS_EXPRESSION = re.compile(_EXPRESSION.replace(" ", "")).fullmatch
_IS_STATISTIC = re.compile(_STATISTIC.replace(" ", "")).fullmatch
_IS_SHORT_STATISTIC = re.compile(_SHORT_STATISTIC.replace(" ", "")).fullmatch
_SAYS_EXPRESSION = re.compile(
    "signal|value|intensity|count|expr|ratio|[fr]pkm|[tc]pm|^c[tq]"
).search
_SAYS_STATISTIC = re.compile("pval|detection|std?(dev|err)|error|beads|flag").search
_HAS_NUMBER = re.compile(r"\d").search


class Measures:
    """Each column's sample and measure, as from `S1.AVG_Signal` or `FPKM_S1`.

    `stated` are the measures in a second header row, if there is one. `fractions` are the columns
    whose values lie between 0 and 1.
    """

    def __init__(self, header: Sequence[str], stated: Sequence[str], fractions: set[int]) -> None:
        self.header, self.stated = header, bool(stated)
        self.parts = list(zip(header, stated, strict=False)) if stated else _parts_of(header)
        self.statistics = self._named_statistics(fractions) | _alternating(fractions, len(header))

    def _named_statistics(self, fractions: set[int]) -> set[int]:
        """Columns such as `Detection Pval` or `mean_tumour`, which describe no one sample."""
        found: set[int] = set()
        stems = Counter(stem for stem, _ in self.parts)
        for column, (stem, measure) in enumerate(self.parts):
            name, word = self.header[column], plain(measure)
            # SD_a may be a sample with stable disease; S1_SD stands beside S1.
            beside = stems[stem] > 1 if stem else measure == name
            short = beside and _IS_SHORT_STATISTIC(word) and (word != "p" or column in fractions)
            of_limma = name in ("t", "B", "F", "LR") and column - 1 in found
            if short or of_limma or _IS_STATISTIC(word) or (stem and _SAYS_STATISTIC(word)):
                found.add(column)
        return found

    def are_several(self, wanted: Collection[str]) -> bool:
        """Whether samples are named without their measure. The `wanted` ids may say otherwise."""
        parts = {part for part in self.parts if all(part)}
        stems = {stem for stem, _ in parts}
        if len(set(self.header).intersection(wanted)) > len(stems.intersection(wanted)):
            return False
        # `Min Count` and `Max Count` may stand beside samples that have no measure in their name.
        bare = any(_HAS_NUMBER(stem) for stem, measure in self.parts if not measure)
        several = len(parts) > len(stems) or len(self.statistics) >= len(stems) > 0
        return self.stated or (several and (not bare or any(map(_HAS_NUMBER, stems))))

    def names(self, statistics: bool = True) -> list[str]:
        columns = (i for i, part in enumerate(self.parts) if all(part))
        kept = (i for i in columns if statistics or i not in self.statistics)
        return list(dict.fromkeys(self.parts[i][1] for i in kept))

    def choose(self, asked: str | None, where: str) -> str:
        """The measure that is asked for, or else the one that is expression."""
        spellings = {plain(asked or ""), "scaledestimate" if asked == "tpm" else ""}
        chosen = [name for name in self.names() if plain(name) in spellings]
        if not chosen and not (asked and self.stated):
            offered = self.names(statistics=False)
            chosen = [name for name in offered if _SAYS_EXPRESSION(plain(name))] or offered
            if self.stated and chosen and "count" in chosen[0]:  # as in Firehose's tables
                return chosen[0]
        if len(chosen) != 1:
            fault = f"has no measure '{asked}'" if asked else "gives no one measure of expression"
            raise InputError(f"{where}: {fault}. Set `measure` to one of {listed(self.names())}.")
        return chosen[0]


def _parts_of(header: Sequence[str]) -> list[tuple[str, str]]:
    parts = [_split(name) for name in header]
    # Beside S1_FPKM, all that is named after S1 is a measure. But P1_CT may be a control.
    stems = {stem for stem, name in parts if len(name) > 2 and IS_EXPRESSION(plain(name))}
    for column, (name, measure) in enumerate(parts if stems else ()):
        for gap in () if measure else re.finditer(r"[\W_]+", name):
            before, after = name[: gap.start()], name[gap.end() :]
            if before in stems or after in stems:
                parts[column] = (before, after) if before in stems else (after, before)
    return parts


def _split(name: str) -> tuple[str, str]:
    found = _MEASURE.search(name)
    if not found or re.fullmatch(r"[^\W_]{1,2}[\W_]+\d+", name):  # CT_1 and SD_1 are samples
        return name, ""
    return name.replace(found[0], "", 1), found["end"] or found["start"]


def _alternating(fractions: set[int], width: int) -> set[int]:
    """Whatever their name, p-values are fractions that follow each sample's values."""
    after = {column for column in fractions if column > 1 and column - 1 not in fractions}
    regular = len(after) > 1 and after == set(range(min(after), max(after) + 1, 2))
    return after if regular and 3 * len(after) > width - 10 else set()
