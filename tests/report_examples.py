"""Generated findings for the report's tests, and a reader of the pages that come of them."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.robustness import CONDITIONS, stress_rows
from invarix.report.findings import Findings, ModelResult


def cohort(labels, name="cohort", features=60, **columns):
    random = np.random.default_rng(0)
    codes = np.unique(labels, return_inverse=True)[1]
    matrix = random.normal(8, 1, (len(labels), features))
    matrix += random.normal(0, 0.5, (codes.max() + 1, features))[codes]
    samples = {"sample": [f"s{at}" for at in range(len(labels))], "label": list(labels), **columns}
    return Dataset.of(matrix, [f"g{at}" for at in range(features)], samples, "log2", name=name)


def as_read(*rows):
    return [{key: str(value) for key, value in row.items()} for row in rows]


def result(dataset, model, wrong=0, repeats=3, name=None, guarantee="none", **tables):
    """A model that misses the first `wrong` samples in every repeat, and no others."""
    random = np.random.default_rng(wrong)
    codes, classes = dataset.codes, len(dataset.classes)
    called = np.where(np.arange(len(codes)) < wrong, (codes + 1) % classes, codes)
    scores = np.eye(classes)[called] + random.uniform(0, 0.9, (repeats, len(codes), classes))
    stressed = np.tile(called, (len(CONDITIONS), 1))
    held_out = HeldOut(
        dataset=dataset.name,
        model={"name": name or model, "model": model},
        classes=dataset.classes,
        samples=dataset.samples,
        codes=codes,
        folds=np.tile(np.arange(len(codes)) % 4, (repeats, 1)),
        scores=scores[..., 1] - scores[..., 0] if classes == 2 else scores,
        sizes=random.integers(5, 30, (repeats, 4)),
        selected=np.zeros(len(dataset.features), np.intp),
        details=[{}] * (4 * repeats),
        stressed=stressed,
        fitted={},
    )
    tables = {"stress": as_read(*stress_rows(stressed, codes))} | tables
    return ModelResult(model, held_out, guarantee, 12, **tables)


def findings(dataset, *models, **tables):
    return Findings("cohort", dataset, list(models), **tables)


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
