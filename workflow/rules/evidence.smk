PERMUTATION = f"{RESULTS}/{{dataset}}/permutation/{{model}}.tsv"
BATCHES = f"{RESULTS}/{{dataset}}/batches/{{model}}.tsv"
CONFOUNDING = f"{RESULTS}/{{dataset}}/confounding.tsv"
PERMUTATIONS = SETTINGS["permutation_test"]["permutations"]


def evidence_files(dataset):
    """The tables that this dataset has, by kind."""
    batched = [dataset] if MAIN.has_batches(dataset) else []
    permuted = list(PERMUTED) if PERMUTATIONS else []
    validated = [dataset] if MAIN.others(dataset) else []
    return {
        "permutation": expand(PERMUTATION, dataset=dataset, model=permuted),
        "batches": expand(BATCHES, dataset=batched, model=list(MAIN.models)),
        "confounding": expand(CONFOUNDING, dataset=batched),
        "validation": expand(DATASET_VALIDATION, dataset=validated),
    }


def permuted_model(wildcards):
    return PERMUTED[wildcards.model]


rule evidence:
    """Run the permutation test, leave out each batch, and validate on other cohorts."""
    input:
        rules.validate.input,
        [
            paths
            for dataset in MAIN.datasets
            for paths in evidence_files(dataset).values()
        ],


rule permutation_test:
    input:
        dataset=MAIN_DATASET,
    output:
        table=PERMUTATION,
    log:
        LOGS / "main/{dataset}/permutation/{model}.log",
    benchmark:
        LOGS / "main/{dataset}/permutation/{model}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, seconds_for(PERMUTATIONS * MAIN.folds, permuted_model)),
    params:
        job=JOB,
        code=code_of("evidence.permute", lambda w: permuted_model(w).modules),
        model=lambda w: as_json(permuted_model(w).settings()),
        folds=MAIN.folds,
        permutations=PERMUTATIONS,
        seed=MAIN.seed,
    shell:
        "{params.job} evidence.permute --log {log:q} --dataset {input.dataset:q}"
        " --model {params.model:q} --folds {params.folds:q}"
        " --permutations {params.permutations:q} --seed {params.seed:q}"
        " --table {output.table:q}"


rule leave_batch_out:
    input:
        dataset=MAIN_DATASET,
    output:
        table=BATCHES,
    log:
        LOGS / "main/{dataset}/batches/{model}.log",
    benchmark:
        LOGS / "main/{dataset}/batches/{model}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, seconds_for(50)),
    params:
        job=JOB,
        code=code_of("evidence.leave_batch_out", model_modules),
        model=model_settings,
        seed=MAIN.seed,
    shell:
        "{params.job} evidence.leave_batch_out --log {log:q} --dataset {input.dataset:q}"
        " --model {params.model:q} --seed {params.seed:q} --table {output.table:q}"


rule confounding:
    input:
        dataset=MAIN_DATASET,
    output:
        table=CONFOUNDING,
    log:
        LOGS / "main/{dataset}/confounding.log",
    benchmark:
        LOGS / "main/{dataset}/confounding.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=1),
    params:
        job=JOB,
        code=code_of("evidence.confounding"),
        seed=MAIN.seed,
    shell:
        "{params.job} evidence.confounding --log {log:q} --dataset {input.dataset:q}"
        " --seed {params.seed:q} --table {output.table:q}"
