"""Which gene a name stands for, by the bundled table of human genes or the user's own."""

import gzip
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from invarix.files import ROOT
from invarix.io.ids import NO_GENE

HUMAN_GENES = ROOT / "resources/bundle/genes/human.tsv.gz"
_VERSIONED = re.compile(r"(ENS[A-Z]+\d+|[NX][MR]_\d+)\.\d+")
_MOST_SPOTS = 70_000  # on an array whose spots are numbered; a third of human Entrez ids are above


class GeneTable:
    """Genes, each with its ids and its aliases as texts joined by `|`.

    The first id is the current symbol; Entrez, Ensembl and probe ids follow in any order.
    `whole` tells a species' table from the excerpt that a dataset or a model file carries.
    """

    def __init__(self, rows: Iterable[tuple[str, str]], whole: bool = False) -> None:
        self.whole = whole
        self._rows: dict[str, tuple[str, str]] = {}
        for row in rows:
            gene = current_symbol(row[0])
            if gene and (known := self._rows.setdefault(gene, row)) != row:
                self._rows[gene] = (joined(known[0], row[0]), joined(known[1], row[1]))

    def __contains__(self, symbol: str) -> bool:
        return symbol in self._rows

    def row(self, gene: str) -> tuple[str, str]:
        """A gene's ids, and those of its aliases that can mean no other gene."""
        (ids, aliases), by_id, by_alias = self._rows[gene], self._by_id, self._by_alias
        return (
            "|".join([name for name in ids.split("|") if by_id.get(name) == gene]),
            "|".join([name for name in aliases.split("|") if by_alias.get(name) == gene]),
        )

    def genes_of(self, names: Sequence[str], numbers_are_ids: bool = False) -> list[str]:
        """Each name's current symbol; empty where the name is unknown or could mean two genes.

        The names are judged together, since a platform's own ids may look like a gene's by chance.
        """
        bare = list(map(unversioned, names))
        by_id = self._by_id
        genes = [by_id.get(name) or self._in_one_case(name) for name in bare]
        numbered = [at for at, name in enumerate(bare) if name.isdecimal()]
        if numbered and not numbers_are_ids:
            hits = sum(bool(genes[at]) for at in numbered) / len(numbered)
            if not could_be_entrez([bare[at] for at in numbered]) or (self.whole and hits < 0.5):
                for at in numbered:
                    genes[at] = ""
        if self.whole and 4 * sum(map(bool, genes)) < sum(map(bool, names)):
            return genes  # these are not gene names, so none is an old symbol
        named = set(genes)  # beside a gene's present name, its alias means something else
        old = (
            "" if gene else self._by_alias.get(name, "")
            for name, gene in zip(bare, genes, strict=True)
        )
        return [gene or ("" if was in named else was) for gene, was in zip(genes, old, strict=True)]

    def _in_one_case(self, name: str) -> str:
        """C1ORF112 is C1orf112, but the mouse's Actb is not ACTB."""
        return self._by_capitals.get(name.upper(), "") if name.isupper() or name.islower() else ""

    @cached_property
    def _by_id(self) -> dict[str, str]:
        return self._index(0) | {gene: gene for gene in self._rows}

    @cached_property
    def _by_alias(self) -> dict[str, str]:
        by_id, capitals = self._by_id, self._by_capitals
        return {
            alias: gene
            for alias, gene in self._index(1).items()
            if alias not in by_id and alias.upper() not in capitals and not alias.isdecimal()
        }

    @cached_property
    def _by_capitals(self) -> dict[str, str]:
        return unambiguous((gene.upper(), gene) for gene in self._rows)

    def _index(self, column: int) -> dict[str, str]:
        rows = self._rows.items()
        return unambiguous((name, gene) for gene, row in rows for name in row[column].split("|"))


def unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The pairs as a mapping, in which a key with two meanings has an empty one."""
    meanings: dict[str, str] = {}
    for key, meaning in pairs:
        if meanings.setdefault(key, meaning) != meaning:
            meanings[key] = ""
    meanings.pop("", None)
    return meanings


def current_symbol(ids: str) -> str:
    return ids.partition("|")[0]


def unversioned(name: str) -> str:
    """An Ensembl or RefSeq id less the version, which changes between releases."""
    return found[1] if "." in name and (found := _VERSIONED.fullmatch(name)) else name


def joined(*ids: str) -> str:
    return "|".join(dict.fromkeys(filter(None, "|".join(ids).split("|"))))


def is_one_symbol(symbol: str) -> bool:
    """Not a placeholder, nor the several genes of a probe (`A///B`)."""
    return symbol not in NO_GENE and "///" not in symbol and "|" not in symbol


def could_be_entrez(numbers: Sequence[str]) -> bool:
    """Row and spot numbers are small or dense. Most of them are some gene's Entrez id too."""
    return max(int(number[:18]) for number in numbers) > max(_MOST_SPOTS, 10 * len(numbers))


@cache
def _human_text() -> str:
    return gzip.decompress(HUMAN_GENES.read_bytes()).decode().partition("\n")[2]


@cache
def human_genes() -> GeneTable:
    rows = (line.split("\t") for line in _human_text().splitlines())
    return GeneTable(((f"{row[0]}|{row[1]}|{row[2]}", row[3]) for row in rows), whole=True)


def any_human_gene(names: Iterable[str]) -> bool:
    """A quick look, which spares a cohort of bare probes the building of `human_genes`."""
    capitals = {unversioned(name).upper() for name in names}
    return not capitals.isdisjoint(_human_text().upper().replace("|", " ").split())
