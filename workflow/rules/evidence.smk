PERMUTATION = f"{RESULTS}/{{dataset}}/permutation/{{model}}.tsv"
BATCHES = f"{RESULTS}/{{dataset}}/batches/{{model}}.tsv"
CONFOUNDING = f"{RESULTS}/{{dataset}}/confounding.tsv"
QUALITY = f"{RESULTS}/{{dataset}}/quality.tsv"
STUDIES = f"{RESULTS}/{{dataset}}/studies.tsv"
PERMUTATIONS = SETTINGS["permutation_test"]["permutations"]
TESTED = list(PERMUTED) if PERMUTATIONS else []
SUMMARY = f"{RESULTS}/summary.tsv"


rule evidence:
    """Check the samples, run the permutation test, leave out each batch, and validate on other cohorts."""
    input:
        rules.validate.input,
        [
            paths
            for dataset in MAIN.datasets
            for paths in evidence_files(dataset).values()
        ],


rule summarise:
    """Write summary.tsv."""
    input:
        EVALUATED,
        SUMMARY,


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


rule study_table:
    input:
        dataset=MAIN_DATASET,
        held_out=expand(HELD_OUT, model=list(MAIN.models), allow_missing=True),
    output:
        table=STUDIES,
    log:
        LOGS / "main/{dataset}/studies.log",
    benchmark:
        LOGS / "main/{dataset}/studies.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=1),
    params:
        job=JOB,
        code=code_of("evidence.rates_by_study"),
        order=list(MAIN.models),
    shell:
        "{params.job} evidence.rates_by_study --log {log:q} --dataset {input.dataset:q}"
        " --held-out {input.held_out:q} --table {output.table:q}"


rule check_samples:
    input:
        dataset=MAIN_DATASET,
        uncut=lambda w: [MAIN_MEASURED] if spec_of(w).genes else [],
    output:
        quality=QUALITY,
        confounding=CONFOUNDING,
    log:
        LOGS / "main/{dataset}/checks.log",
    benchmark:
        LOGS / "main/{dataset}/checks.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        job=JOB,
        code=code_of("evidence.check_samples"),
        seed=MAIN.seed,
    shell:
        "{params.job} evidence.check_samples --log {log:q} --dataset {input.dataset:q}"
        " --uncut {input.uncut:q} --seed {params.seed:q} --quality {output.quality:q}"
        " --confounding {output.confounding:q}"


rule summary_table:
    input:
        held_out=for_each_pair(HELD_OUT),
        confounding=expand(CONFOUNDING, dataset=list(MAIN.datasets)),
        permutation=[
            path for d in MAIN.datasets for path in evidence_files(d)["permutation"]
        ],
    output:
        summary=SUMMARY,
    log:
        LOGS / "main/summarise.log",
    benchmark:
        LOGS / "main/summarise.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("evaluate.summarise"),
        # Snakemake ignores the order of inputs, which here is the order of rows.
        order=MAIN.pairs(),
    shell:
        "{params.job} evaluate.summarise --log {log:q} --held-out {input.held_out:q}"
        " --confounding {input.confounding:q} --permutation {input.permutation:q}"
        " --summary {output.summary:q}"
