PANELS = f"{RESULTS}/{{dataset}}/panels.tsv"
PANELS_ELSEWHERE = f"{RESULTS}/{{dataset}}/panels_validation.tsv"
COVARIATES = f"{RESULTS}/{{dataset}}/covariates.tsv"
SUBGROUPS = f"{RESULTS}/{{dataset}}/subgroups.tsv"


rule panels:
    """Measure panels of a few genes, and save a model and a gene list for each size."""
    input:
        PREPARED,
        expand([PANELS, PANELS_ELSEWHERE], dataset=list(MAIN.datasets)),
        expand(
            [HELD_OUT, MODEL_FILE, SIGNATURE],
            dataset=list(MAIN.datasets),
            model=MAIN.panels,
        ),


CLINICAL = [
    rules.panels.input if SETTINGS["panel_sizes"] else [],
    [clinical_files(dataset)["covariates"] for dataset in MAIN.datasets],
]


rule panel_tables:
    input:
        held_out=for_each_panel(HELD_OUT),
        others=lambda w: expand(MAIN_DATASET, dataset=MAIN.others(w.dataset)),
        validated=for_each_trial(VALIDATED),
        validation=for_each_trial(VALIDATION_ROW),
    output:
        table=PANELS,
        elsewhere=PANELS_ELSEWHERE,
    log:
        LOGS / "main/{dataset}/panels.log",
    benchmark:
        LOGS / "main/{dataset}/panels.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of),
    params:
        job=JOB,
        code=code_of("clinical.panels"),
        order=lambda w: MAIN.others(w.dataset),
    shell:
        "{params.job} clinical.panels --log {log:q} --held-out {input.held_out:q}"
        " --others {input.others:q} --validated {input.validated:q}"
        " --validation {input.validation:q}"
        " --table {output.table:q} --elsewhere {output.elsewhere:q}"


rule compare_covariates:
    input:
        dataset=MAIN_DATASET,
        held_out=HELD_OUT.replace("{model}", MAIN.featured),
    output:
        table=COVARIATES,
        subgroups=SUBGROUPS,
    log:
        LOGS / "main/{dataset}/covariates.log",
    benchmark:
        LOGS / "main/{dataset}/covariates.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(
            shape_of,
            seconds_for(
                5 * MAIN.folds * MAIN.repeats, lambda w: MAIN.models[MAIN.featured]
            ),
        ),
    params:
        job=JOB,
        code=code_of(
            "clinical.covariates", lambda w: MAIN.models[MAIN.featured].modules
        ),
        fields=lambda w: spec_of(w).covariates,
        seed=MAIN.seed,
    shell:
        "{params.job} clinical.covariates --log {log:q} --dataset {input.dataset:q}"
        " --held-out {input.held_out:q} --fields {params.fields:q} --seed {params.seed:q}"
        " --table {output.table:q} --subgroups {output.subgroups:q}"
