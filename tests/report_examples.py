"""Made-up findings for the report's tests, and a reader of the pages that come of them."""

import base64
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np

from invarix.dataset import Dataset
from invarix.evaluation.held_out import HeldOut
from invarix.evaluation.metrics import Target
from invarix.evaluation.noise import CONDITIONS, stress_rows
from invarix.evaluation.panels import Tested, panel_tables
from invarix.evaluation.performance import RATES, Performance
from invarix.models.model_file import to_arrays
from invarix.models.portable import call_columns, call_rows
from invarix.models.predictors import LinearPredictor
from invarix.models.registry import ModelSpec
from invarix.report.chapter import write_chapter
from invarix.report.clinical_findings import Covariates, Panels
from invarix.report.findings import Findings, ModelResult, Trial, featured_first
from invarix.report.page import write_report


def cohort(labels, name="cohort", features=60, **columns):
    random = np.random.default_rng(0)
    codes = np.unique(labels, return_inverse=True)[1]
    matrix = random.normal(8, 1, (len(labels), features))
    matrix += random.normal(0, 0.5, (codes.max() + 1, features))[codes]
    samples = {"sample": [f"s{at}" for at in range(len(labels))], "label": list(labels), **columns}
    return Dataset.of(matrix, [f"g{at}" for at in range(features)], samples, "log2", name=name)


def held_out(dataset, model, wrong=0, repeats=3, name=None):
    """Of a model that misses the first `wrong` samples in every repeat, and no others."""
    random = np.random.default_rng(wrong)
    codes, classes = dataset.codes, len(dataset.classes)
    called = np.where(np.arange(len(codes)) < wrong, (codes + 1) % classes, codes)
    scores = np.eye(classes)[called] + random.uniform(0, 0.9, (repeats, len(codes), classes))
    scores = scores[..., 1] - scores[..., 0] if classes == 2 else scores
    nested = np.array([scores[0]] * 3)
    for part in range(3):
        nested[part, np.arange(len(codes)) // classes % 3 == part] = np.nan
    genes, rules = min(12, len(dataset.features)), 1 if classes == 2 else classes
    details = {"invariance": "monotone"} if model == "auto" else {}
    rule = LinearPredictor(np.arange(genes), np.ones((rules, genes)), np.zeros(rules))
    header, arrays = to_arrays(replace(rule, details=details))
    return HeldOut(
        dataset=dataset.name,
        model=ModelSpec(model, name or model),
        classes=dataset.classes,
        samples=dataset.samples,
        codes=codes,
        folds=np.tile(np.arange(len(codes)) % 4, (repeats, 1)),
        scores=scores,
        sizes=random.integers(5, 30, (repeats, 4)),
        selected=np.zeros(len(dataset.features), np.intp),
        details=[{}] * (4 * repeats),
        stressed=np.tile(called, (len(CONDITIONS), 1)),
        fitted=header | arrays,
        target=Target.of(dataset),
        groups=dataset.groups,
        nested=nested,
    )


def result(dataset, model, wrong=0, repeats=3, name=None, **tables):
    scored = held_out(dataset, model, wrong, repeats, name)
    gene = {"gene": "g7", "symbol": "CST3", "class": dataset.classes[1], "weight": 0.25}
    usual = {
        "stress": list(stress_rows(scored.stressed, scored.codes)),
        "signature": [gene | {"selection_frequency": 0.83}],
    }
    return ModelResult(model, scored, **(usual | tables))


def findings(dataset, *models, confounding=(), **tables):
    tests = list(tables.get("permutation", {}).values())
    judged = featured_first(models, confounding, tests)
    return Findings("cohort", dataset, judged, confounding=confounding, **tables)


def permutation(p, model="svm-l2-affine", permutations=199):
    rates = {"balanced_accuracy": 0.9, "null_mean": 0.5, "null_95": 0.65}
    test = {"permutations": permutations, "p_value": p, "samples": 50, "shuffled": "freely"}
    return {model: {"model": model, "options": "", **rates, **test}}


def confounded(statement="Batch is class."):
    answers = {"confounded": "yes", "tracks_class": "yes", "balanced_accuracy": 1}
    return [{"field": "plate", "kind": "batch", "statement": statement, **answers}]


def trial(other, *models, wrong=0, **columns):
    """The first model misses `wrong` samples of the other cohort, and all get its rates."""
    tested, featured = held_out(other, "auto", wrong, repeats=1), models[0].held_out
    rates = Performance(tested.codes, tested.scores, other.groups, featured.target).rates()
    usual = {"validated_on": other.name, "samples": len(other.samples), "shared_features": 50}
    usual |= {"matched_by": "symbol", "note": "", "uncalled": 0, "adapted_on": "", **rates}
    rows = [
        usual | {"model": m.name, "model_file": f"cohort/models/{m.folder}.json"} | columns
        for m in models
    ]
    names, called = call_columns(other.classes), call_rows(other.classes, tested.scores[0])
    calls = [
        {"sample": sample, "label": label, **dict(zip(names, call, strict=True))}
        for sample, label, call in zip(other.samples, other.labels, called, strict=True)
    ]
    return Trial.of("far", other, rows, calls, featured)


def adapted(balanced_accuracy=0.93):
    """Further columns for `trial`."""
    ends = {"": balanced_accuracy, "_low": 0.71, "_high": 0.99}
    return {
        **{f"adapted_{rate}{end}": value for rate in RATES for end, value in ends.items()},
        "adapted_on": "6 labelled samples",
        "adapted_samples": 14,
        "adapted_model_file": "cohort/validation/far/auto.adapted.json",
    }


def by_study(dataset, model):
    """The rows of studies.tsv."""
    whole, studies = model.held_out.performance, np.array(dataset.sample_table["study"])
    rows = []
    for study in dict.fromkeys(studies.tolist()):
        own = studies == study
        rates = Performance(whole.codes[own], whole.scores[:, own], None, whole.target).rates()
        rows.append({"model": model.name, "study": study, "samples": int(own.sum()), **rates})
    return rows


def panels(data, wrong):
    """Of 5 and 20 genes, which miss so many samples, where no limit misses four."""

    def results(count):
        own = held_out(data, "auto", count).performance
        return Tested(own, {"India": held_out(data, "auto", count, 1).performance})

    sized = [
        ({"genes": size, "model_file": f"p{size}.json", "gene_list": "p.tsv"}, results(count))
        for size, count in zip((5, 20), wrong, strict=True)
    ]
    return Panels(*panel_tables(sized, results(4)))


def covariates(data, gain_low=0.05):
    rates = {wrong: held_out(data, "auto", wrong).performance.rates() for wrong in (30, 10)}
    gain = {"gain": 0.2, "gain_low": gain_low, "gain_high": 0.4, "p_value": 0.04}
    compared = [{"inputs": "fields", **rates[30]}]
    compared += [{"inputs": inputs, **rates[10], **gain} for inputs in ("expression", "both")]
    subgroup = {"field": "age", "subgroup": "over 40", "samples": 50, "positives": 25, **rates[10]}
    return Covariates(compared, [subgroup])


def rich_report(folder):
    """A page with every section, and with names as long as people make them."""
    labels = ["active tuberculosis", "latent_infection_with_Mycobacterium_tuberculosis"] * 18
    fields = {"study": ["London"] * 20 + ["South Africa"] * 16, "sex": ["f", "m", "m"] * 12}
    data = cohort(labels, "tuberculosis", age=[str(20 + at) for at in range(36)], **fields)
    data = replace(
        data, inputs={"expression.tsv.gz": "ab" * 32}, notes=["Left out a row, as in `exclude`."]
    )
    missed = [{"sample": "GSM2886089", "label": labels[0], "predicted": labels[1]}]
    models = result(data, "auto", 4, misclassified=missed), result(data, "svm-l2-monotone", 7)
    first = findings(
        data,
        *models,
        permutation=permutation(0.005),
        panels=panels(data, (12, 5)),
        covariates=covariates(data),
        studies=by_study(data, models[0]),
        trials=[trial(cohort(labels[:20], "India"), *models, wrong=5, **adapted())],
    )
    data = cohort(["carcinoma in situ", "normal", "biopsy"] * 8, "bladder", batch=["1", "2"] * 12)
    batch = {"batch": "1", "samples": 12, "tested": 8, "accuracy": 0.5, "balanced_accuracy": 0.5}
    model = result(data, "auto", 3, batches=[batch | {"note": "A class was not trained on."}])
    second = findings(data, model, confounding=confounded())
    written(folder, first, replace(second, folder="bladder"), studies=["gene_count_study"])
    return folder / "report.html"


def written(folder, *chapters, studies=()):
    """The page of these findings."""
    for found in chapters:
        write_chapter(found, folder, folder / f"{found.folder}.json")
    write_report(folder / "report.html", [folder / f"{f.folder}.json" for f in chapters], studies)
    return Page((folder / "report.html").read_text("utf-8"))


class Page(HTMLParser):
    """A page's visible text, its tags and addresses, and the texts inside each drawing."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.addresses, self.ids, self.drawings = "", [], [], [], {}
        self.feed(str(html))
        self.text = " ".join(self.text.replace("\N{LEFT-TO-RIGHT MARK}", "").split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        attributes = dict(attrs)
        if "id" in attributes:
            self.ids.append(attributes["id"])
        if "href" in attributes:
            self.addresses.append(attributes["href"])
        if "src" in attributes:
            kind, encoded = attributes["src"].split(",")
            assert kind == "data:image/svg+xml;base64"
            name = self.addresses[-1].split("/")[-1].removesuffix(".svg")
            self.drawings[name] = drawn_texts(base64.b64decode(encoded))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.text += data

    def handle_endtag(self, tag):
        if tag in ("td", "th", "dt", "div", "h3", "summary", "li"):
            self.text += " "


def drawn_texts(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).lstrip("\N{ZERO WIDTH SPACE}") for text in texts]
