"""Model ids and the classifiers they stand for. Adding a model is one row of `FAMILIES`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, TypeAlias

from invarix.errors import InputError, nearest

NORMS = ("l2", "l1")
INVARIANCES = ("none", "scale", "shift", "affine", "monotone")
SVMS = tuple(f"svm-{norm}-{invariance}" for norm in NORMS for invariance in INVARIANCES)
SOLVERS = ("auto", "osqp")
OSQP_SVMS = tuple(f"svm-l2-{invariance}" for invariance in INVARIANCES if invariance != "monotone")


@dataclass(frozen=True)
class Family:
    pattern: str  # of the id; its named groups become arguments of the estimator
    examples: tuple[str, ...]
    module: str  # named and not imported, so that a change to one family reruns no other
    estimator: str
    options: tuple[str, ...] = ()  # arguments that a config may set, besides `pairs`
    invariance: str = "none"  # of the classifier's own input, unless the id names one
    seeded: bool = False
    learner: tuple[str, str] | None = None  # module and name of a form without scikit-learn


_SELECTION = "invarix.models.filters"
_COUNT = "[1-9][0-9]{0,3}"
FAMILIES = (
    Family(
        f"svm-(?P<norm>{'|'.join(NORMS)})-(?P<invariance>{'|'.join(INVARIANCES)})",
        SVMS,
        "models.svm.estimator",
        "InvariantSVC",
        ("C", "class_weight", "solver"),
        learner=("models.svm.svm_learner", "SVMLearner"),
    ),
    Family(
        "auto",
        ("auto",),
        "auto_classifier",
        "AutoClassifier",
        ("max_genes",),
        invariance="monotone",
        learner=("models.auto", "AutoLearner"),
    ),
    Family(
        f"ktsp(?:-(?P<n_pairs>{_COUNT}))?",
        ("ktsp", "ktsp-9"),
        "models.top_pairs",
        "TopScoringPairs",
        invariance="monotone",
    ),
    Family("weighted-voting", ("weighted-voting",), "models.voting", "WeightedVoting"),
    Family("fisher", ("fisher",), "models.fisher", "FisherDiscriminant", ("shrinkage",)),
    Family(
        f"iwv(?:-(?P<n_genes>{_COUNT}))?",
        ("iwv", "iwv-10"),
        "models.voting",
        "InnovativeVoting",
    ),
    Family(
        f"wrapper(?:-(?P<n_genes>{_COUNT}))?",
        ("wrapper", "wrapper-3"),
        "classifiers.wrapper",
        "ForwardWrapper",
    ),
    Family(
        f"knn-(?P<n_neighbors>{_COUNT})", ("knn-3",), "classifiers.neighbours", "NearestNeighbours"
    ),
    Family(
        f"forest-(?P<n_trees>{_COUNT})",
        ("forest-200",),
        "classifiers.forest",
        "RandomForest",
        seeded=True,
    ),
    Family(
        f"autoencoder-(?P<units>{_COUNT})",
        ("autoencoder-500",),
        "classifiers.autoencoder",
        "StackedAutoencoder",
        seeded=True,
    ),
    Family(
        "elastic-net",
        ("elastic-net",),
        "classifiers.tuned",
        "ElasticNetClassifier",
        ("l1_ratio",),
        seeded=True,
    ),
    Family(
        "shrunken-centroids",
        ("shrunken-centroids",),
        "classifiers.tuned",
        "ShrunkenCentroids",
        seeded=True,
    ),
    Family(
        "sklearn",
        ("sklearn",),
        "classifiers.by_name",
        "NamedEstimator",
        ("estimator", "params"),
        seeded=True,
    ),
    Family("majority", ("majority",), "classifiers.majority", "MajorityClass"),
)


def parse_id(model_id: str) -> tuple[Family, dict[str, Any]]:
    """The family of an id, and the estimator arguments that the id spells out."""
    for family in FAMILIES:
        if match := re.fullmatch(family.pattern, model_id):
            named = {key: text for key, text in match.groupdict().items() if text}
            return family, {k: int(text) if text.isdigit() else text for k, text in named.items()}
    known = (example for family in FAMILIES for example in family.examples)
    raise InputError(f"There is no model '{model_id}'. {nearest(model_id, known)}")


def invariance_of(model_id: str) -> str:
    family, arguments = parse_id(model_id)
    return str(arguments.get("invariance", family.invariance))


def needs_order_kept(model_id: str) -> bool:
    """Whether the model may compare genes, so that preprocessing must not create ties."""
    return invariance_of(model_id) == "monotone"


def require_solver_fits(model_id: str, solver: str | None) -> None:
    if solver == "osqp" and model_id not in OSQP_SVMS:
        raise InputError(
            f"`solver: osqp` fits only {', '.join(OSQP_SVMS)}. Leave it out for {model_id}."
        )


@dataclass(frozen=True)
class ModelSpec:
    """An entry under `models`, checked."""

    id: str
    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: "ModelEntry") -> "ModelSpec":
        """From an id, or a mapping such as `{"model": "svm-l2-shift", "C": 0.1, "pairs": 25}`."""
        if isinstance(entry, ModelSpec):
            return entry
        given = {"model": entry} if isinstance(entry, str) else entry
        model_id = given["model"]
        known = (*parse_id(model_id)[0].options, "pairs")
        options = {key: given[key] for key in sorted(given.keys() - {"model", "name"})}
        for option in options:
            if option not in known:
                raise InputError(
                    f"The model {model_id} has no option '{option}'. {nearest(option, known)}"
                )
        require_solver_fits(model_id, options.get("solver"))
        if model_id == "sklearn" and "estimator" not in options:
            raise InputError(
                "The model sklearn needs an `estimator`, "
                "as in {model: sklearn, estimator: sklearn.svm.SVC}."
            )
        return cls(model_id, given.get("name", _default_name(model_id, options)), options)

    @property
    def precedence(self) -> tuple[bool, bool]:
        """The first model of least precedence is the recommended one. No result has a say."""
        return self.id != "auto", self.id == "majority"

    @property
    def has_model_file(self) -> bool:
        """A model file holds only numbers, which another library's estimator does not reduce to."""
        return self.id != "sklearn"

    def settings(self) -> dict[str, Any]:
        """The entry as JSON holds it."""
        return {"name": self.name, "model": self.id, **self.options}

    @property
    def options_in_words(self) -> str:
        return ", ".join(f"{option}={value}" for option, value in self.options.items())

    @property
    def modules(self) -> list[str]:
        """What `build_learner` loads."""
        family, _ = parse_id(self.id)
        if self.options.get("pairs"):
            return [f"invarix.{family.module}", _SELECTION]
        return [f"invarix.{family.learner[0] if family.learner else family.module}"]


ModelEntry: TypeAlias = str | Mapping[str, Any] | ModelSpec


def build_classifier(entry: ModelEntry, seed: int = 0) -> Any:
    """The scikit-learn estimator."""
    model = ModelSpec.of(entry)
    family, _ = parse_id(model.id)
    classifier = _build(family.module, family.estimator, model, seed)
    if pairs := model.options.get("pairs"):
        return import_module(_SELECTION).OnSNRPairs(classifier, pairs=pairs)
    return classifier


def build_learner(entry: ModelEntry, seed: int = 0) -> Any:
    """The same method, without scikit-learn's interface where that lets a job start sooner."""
    model = ModelSpec.of(entry)
    family, _ = parse_id(model.id)
    if family.learner and not model.options.get("pairs"):
        return _build(*family.learner, model, seed)
    return build_classifier(model, seed)


def _build(module: str, name: str, model: ModelSpec, seed: int) -> Any:
    family, arguments = parse_id(model.id)
    arguments |= {key: value for key, value in model.options.items() if key != "pairs"}
    if family.seeded:
        arguments["random_state"] = seed
    return getattr(import_module(f"invarix.{module}"), name)(**arguments)


def _default_name(model_id: str, options: Mapping[str, Any]) -> str:
    rest = dict(options)
    stem = rest.pop("estimator", model_id).rpartition(".")[2]
    rest |= rest.pop("params", {})
    return f"{stem}-{_word(rest)}" if rest else stem


def _word(value: Any) -> str:
    if isinstance(value, Mapping):
        return "-".join(f"{key}-{_word(value[key])}" for key in sorted(value))
    return f"{value:g}" if isinstance(value, float) else str(value)
