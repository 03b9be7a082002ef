VALIDATION = f"{RESULTS}/validation.tsv"
DATASET_VALIDATION = f"{RESULTS}/{{dataset}}/validation.tsv"
VALIDATED = f"{RESULTS}/{{dataset}}/validation/{{other}}/{{model}}.tsv"
# Written only where a model is refitted or adapted, so they cannot be a rule's outputs.
LOCAL_MODELS = [
    f"{WORKSPACE.results}/{{dataset}}/validation/{{other}}/{folder}/{{model}}.json"
    for folder in ("models", "adapted")
]
ALIGNED = f"{MAIN.folder}/{{dataset}}/validation/{{other}}"
VALIDATION_ROW = f"{ALIGNED}/{{model}}.tsv"


rule validate:
    """Train on each dataset that has `validate_on`, and test on the cohorts named there."""
    input:
        for_each_validation(VALIDATED, *MAIN.datasets),
        VALIDATION,


rule align_cohorts:
    input:
        train=MAIN_DATASET,
        test=MAIN_DATASET.replace("{dataset}", "{other}"),
        cel=lambda w: user_inputs(filter(None, [MAIN.located[w.other].cel])),
        manifests=lambda w: MAIN.manifests(w.other),
    output:
        train=f"{ALIGNED}/train.npz",
        test=f"{ALIGNED}/test.npz",
        whole_test=f"{ALIGNED}/whole_test.npz",
        matching=f"{ALIGNED}/matching.tsv",
    log:
        LOGS / "main/{dataset}/align/{other}.log",
    benchmark:
        LOGS / "main/{dataset}/align/{other}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(larger_shape, lambda w: MAIN.shapes[w.other].samples, copies=16),
    params:
        job=JOB,
        code=code_of("validate.align"),
    shell:
        "{params.job} validate.align --log {log:q} --train {input.train:q}"
        " --test {input.test:q} --cel {input.cel:q} --manifests {input.manifests:q}"
        " --aligned-train {output.train:q} --aligned-test {output.test:q}"
        " --whole-test {output.whole_test:q} --matching {output.matching:q}"


rule validate_model:
    input:
        train=f"{ALIGNED}/train.npz",
        test=f"{ALIGNED}/test.npz",
        whole_test=f"{ALIGNED}/whole_test.npz",
        matching=f"{ALIGNED}/matching.tsv",
        splits=MAIN_SPLITS,
        own_file=lambda w: [MODEL_FILE] if model_of(w).has_model_file else [],
    output:
        predictions=VALIDATED,
        row=VALIDATION_ROW,
    log:
        LOGS / "main/{dataset}/validate/{other}/{model}.log",
    benchmark:
        LOGS / "main/{dataset}/validate/{other}/{model}.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(larger_shape, seconds_for(10)),
    params:
        job=JOB,
        code=code_of("validate.validate", model_modules),
        model=model_settings,
        seed=MAIN.seed,
        results=untracked(WORKSPACE.results),
        local=lambda w, output: [path.format(**w) for path in LOCAL_MODELS],
    shell:
        "{params.job} validate.validate --log {log:q} --train {input.train:q}"
        " --test {input.test:q} --whole-test {input.whole_test:q}"
        " --matching {input.matching:q} --splits {input.splits:q}"
        " --own-file {input.own_file:q}"
        " --model {params.model:q} --seed {params.seed:q} --results {params.results}"
        " --predictions {output.predictions:q} --row {output.row:q}"
        " --refitted-file {params.local[0]:q} --adapted-file {params.local[1]:q}"


rule dataset_validation_table:
    input:
        rows=lambda w: for_each_validation(VALIDATION_ROW, w.dataset),
    output:
        table=DATASET_VALIDATION,
    log:
        LOGS / "main/{dataset}/validation.log",
    benchmark:
        LOGS / "main/{dataset}/validation.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("validate.join"),
        order=lambda w: validation_order(w.dataset),
    shell:
        "{params.job} validate.join --log {log:q} --rows {input.rows:q}"
        " --table {output.table:q}"


rule validation_table:
    input:
        rows=for_each_validation(VALIDATION_ROW, *MAIN.datasets),
    output:
        table=VALIDATION,
    log:
        LOGS / "main/validation.log",
    benchmark:
        LOGS / "main/validation.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("validate.join"),
        order=validation_order(*MAIN.datasets),
    shell:
        "{params.job} validate.join --log {log:q} --rows {input.rows:q}"
        " --table {output.table:q}"
