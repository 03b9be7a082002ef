from invarix.jobs.analysis import by_folder, model_entry
from invarix.sources.catalogue import as_list

VALIDATION = f"{RESULTS}/validation.tsv"
DATASET_VALIDATION = f"{RESULTS}/{{dataset}}/validation.tsv"
VALIDATED = f"{RESULTS}/{{dataset}}/validation/{{other}}/{{model}}.tsv"
ALIGNED = f"{MAIN.folder}/{{dataset}}/validation/{{other}}"
VALIDATION_ROW = f"{ALIGNED}/{{model}}.tsv"

PERMUTATION = f"{RESULTS}/{{dataset}}/permutation/{{model}}.tsv"
BATCHES = f"{RESULTS}/{{dataset}}/batches/{{model}}.tsv"
CONFOUNDING = f"{RESULTS}/{{dataset}}/confounding.tsv"

PERMUTATIONS = config["permutation_test"]["permutations"]
with plain_errors():
    PERMUTED = by_folder(
        map(model_entry, config["permutation_test"]["models"]), "model"
    )


def validations(*datasets):
    """(dataset, other, model) of each row that these datasets have in validation.tsv."""
    return [
        (dataset, folder_name(other), model)
        for dataset in datasets
        for other in dict.fromkeys(as_list(MAIN.datasets[dataset].get("validate_on")))
        for model in MAIN.models
    ]


def for_each_validation(pattern, *datasets):
    return [
        pattern.format(dataset=dataset, other=other, model=model)
        for dataset, other, model in validations(*datasets)
    ]


def arrays_of(dataset):
    return MAIN.datasets[dataset].get("cel")


def evidence_files(dataset):
    """The tables that this dataset has, by kind."""
    batched = [dataset] if MAIN.datasets[dataset].get("batch") else []
    permuted = list(PERMUTED) if PERMUTATIONS else []
    validated = [dataset] if validations(dataset) else []
    return {
        "permutation": expand(PERMUTATION, dataset=dataset, model=permuted),
        "batches": expand(BATCHES, dataset=batched, model=list(MAIN.models)),
        "confounding": expand(CONFOUNDING, dataset=batched),
        "validation": expand(DATASET_VALIDATION, dataset=validated),
    }


def seconds_for(fits, model):
    return lambda w: fits * fold_seconds(shape_of(w), model(w)["model"])
