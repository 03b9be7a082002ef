"""Small generated datasets, and models saved from them."""

import numpy as np
import pandas as pd

from invarix.dataset import Dataset
from invarix.evaluation.cross_validation import fit_folds, held_out_scores, task_of
from invarix.evaluation.splits import make_splits
from invarix.models import model_file
from invarix.models.portable import PortableModel, preprocessing_for
from invarix.models.registry import build_classifier


def cohort(name="a", seed=0, samples=24, genes=60, classes=2, scale="log2", signal=2.0, **fields):
    """Every seed draws from one population, in which the first genes tell the class."""
    population, random = np.random.default_rng(99), np.random.default_rng(seed)
    codes = np.arange(samples) % classes
    values = population.normal(8, 2, genes) + random.normal(0, 1, (samples, genes))
    values[:, :8] = 8 + random.normal(0, 1, (samples, 8))
    values[:, :8] += signal * population.choice([-1, 1], (classes, 8))[codes]
    settings = {
        "matrix": {"log2": values, "linear": 2**values - 20, "counts": np.round(2**values)}[scale],
        "features": [f"g{number}" for number in range(genes)],
        "samples": {
            "sample": [f"{name}{number}" for number in range(samples)],
            "label": [f"class {code}" for code in codes],
        },
        "transform": "none" if scale == "log2" else "log2",
    }
    return Dataset.of(name=name, scale=scale, **settings | fields)


def save_model(path, dataset, model):
    """Write the model file, and return the fitted predictor's scores of the training samples."""
    model = {"model": model} if isinstance(model, str) else model
    task = task_of(dataset, preprocessing_for(dataset, model))
    classifier = build_classifier(model)
    splits = make_splits(task.codes, None, 2, 1, 0)
    scores = np.concatenate(held_out_scores(classifier, task, splits))
    (predictor,) = fit_folds(classifier, task, [np.arange(len(task.X))])
    rows = np.concatenate([test for _, test in splits])
    model_file.save_model(path, PortableModel.build(dataset, model, predictor, scores, rows))
    return predictor.scores(task.X)


def table_of(dataset):
    """Features x samples."""
    features = pd.Index(dataset.features, name="gene")
    return pd.DataFrame(dataset.matrix.T, features, dataset.samples)
