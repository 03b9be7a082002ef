"""Generated findings for the report's tests, and a reader of the pages that come of them."""

import base64
import itertools
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.metrics import Target
from invarix.evaluation.noise import CONDITIONS, stress_rows
from invarix.models.model_file import to_arrays
from invarix.models.predictors import LinearPredictor
from invarix.models.registry import ModelSpec
from invarix.report.findings import Findings, ModelResult
from invarix.tsv import write_tsv

_FOLDER, _NUMBERS = tempfile.TemporaryDirectory(), itertools.count()


def cohort(labels, name="cohort", features=60, **columns):
    random = np.random.default_rng(0)
    codes = np.unique(labels, return_inverse=True)[1]
    matrix = random.normal(8, 1, (len(labels), features))
    matrix += random.normal(0, 0.5, (codes.max() + 1, features))[codes]
    samples = {"sample": [f"s{at}" for at in range(len(labels))], "label": list(labels), **columns}
    return Dataset.of(matrix, [f"g{at}" for at in range(features)], samples, "log2", name=name)


def table(rows):
    """A result table on disk."""
    path = Path(_FOLDER.name, f"{next(_NUMBERS)}.tsv")
    write_tsv(path, list(rows[0]) if rows else ["none"], rows)
    return path


def held_out(dataset, model, wrong=0, repeats=3, name=None):
    """Of a model that misses the first `wrong` samples in every repeat, and no others."""
    random = np.random.default_rng(wrong)
    codes, classes = dataset.codes, len(dataset.classes)
    called = np.where(np.arange(len(codes)) < wrong, (codes + 1) % classes, codes)
    scores = np.eye(classes)[called] + random.uniform(0, 0.9, (repeats, len(codes), classes))
    genes, rules = min(12, len(dataset.features)), 1 if classes == 2 else classes
    details = {"invariance": "monotone"} if model == "auto" else {}
    rule = LinearPredictor(
        np.arange(genes), np.ones((rules, genes)), np.zeros(rules), details=details
    )
    header, arrays = to_arrays(rule)
    return HeldOut(
        dataset=dataset.name,
        model=ModelSpec(model, name or model),
        classes=dataset.classes,
        samples=dataset.samples,
        codes=codes,
        folds=np.tile(np.arange(len(codes)) % 4, (repeats, 1)),
        scores=scores[..., 1] - scores[..., 0] if classes == 2 else scores,
        sizes=random.integers(5, 30, (repeats, 4)),
        selected=np.zeros(len(dataset.features), np.intp),
        details=[{}] * (4 * repeats),
        stressed=np.tile(called, (len(CONDITIONS), 1)),
        fitted=header | arrays,
        target=Target.of(dataset),
        groups=dataset.groups,
    )


def result(dataset, model, wrong=0, repeats=3, name=None, **tables):
    scored = held_out(dataset, model, wrong, repeats, name)
    tables = {"stress": list(stress_rows(scored.stressed, scored.codes))} | tables
    return ModelResult(model, scored, **{kind: table(rows) for kind, rows in tables.items()})


def findings(dataset, *models, **tables):
    paths = {kind: [table(rows)] for kind, rows in tables.items()}
    return Findings("cohort", dataset, list(models), **paths)


def as_read(*rows):
    return list(rows)


def permutation(p, model="svm-l2-affine"):
    rates = {"balanced_accuracy": 0.9, "null_mean": 0.5, "null_95": 0.65}
    test = {"permutations": 199, "p_value": p, "shuffled": "between samples"}
    return as_read({"model": model, "options": "", **rates, **test})


class Page(HTMLParser):
    """A page's visible text, its tags and addresses, and the texts inside its drawings."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.addresses, self.drawings = "", [], [], []
        self.feed(str(html))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        attributes = dict(attrs)
        if "href" in attributes:
            self.addresses.append(attributes["href"])
        if "src" in attributes:
            kind, encoded = attributes["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            self.drawings.append(drawn_texts(base64.b64decode(encoded)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data.replace("\N{NO-BREAK SPACE}", " ")

    def handle_endtag(self, tag):
        if tag in ("td", "th", "dt", "div", "h3"):
            self.text += " "


def drawn_texts(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).lstrip("\N{ZERO WIDTH SPACE}") for text in texts]
