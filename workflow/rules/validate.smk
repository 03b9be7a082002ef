wildcard_constraints:
    other=FOLDER,


rule validate:
    """Train on each dataset that has `validate_on`, and test on the cohorts named there."""
    input:
        for_each_validation(VALIDATED, *MAIN.datasets),
        VALIDATION,


rule align_cohorts:
    input:
        train=MAIN.prepared("{dataset}"),
        test=MAIN.prepared("{other}"),
        manifests=lambda w: MAIN.manifests(w.other),
    output:
        aligned_train=f"{ALIGNED}/train.bin",
        aligned_test=f"{ALIGNED}/test.bin",
    log:
        LOGS / "main/{dataset}/align/{other}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            lambda w: max(shape_of(w), MAIN.shape(w.other)),
            lambda w: MAIN.shape(w.other).samples,
            copies=16,
        ),
    params:
        **stage("align", lambda w: {"cel": arrays_of(w.other)}),
    shell:
        "{params.command} {log:q}"


rule validate_model:
    input:
        train=f"{ALIGNED}/train.bin",
        test=f"{ALIGNED}/test.bin",
    output:
        predictions=VALIDATED,
        result=VALIDATION_ROW,
    log:
        LOGS / "main/{dataset}/validate/{other}/{model}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            lambda w: max(shape_of(w), MAIN.shape(w.other)),
            lambda w: 10 * fold_seconds(shape_of(w), model_of(w)["model"]),
        ),
    params:
        **stage(
            "validate",
            lambda w: {"model": model_of(w), "seed": MAIN.seed},
            modules=lambda w: modules_of(model_of(w)),
        ),
    shell:
        "{params.command} {log:q}"


rule dataset_validation_table:
    input:
        results=lambda w: for_each_validation(VALIDATION_ROW, w.dataset),
    output:
        table=DATASET_VALIDATION,
    log:
        LOGS / "main/{dataset}/validation.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("validation_table", lambda w: {"order": validations(w.dataset)}),
    shell:
        "{params.command} {log:q}"


rule validation_table:
    input:
        results=for_each_validation(VALIDATION_ROW, *MAIN.datasets),
    output:
        table=VALIDATION,
    log:
        LOGS / "main/validation.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("validation_table", {"order": validations(*MAIN.datasets)}),
    shell:
        "{params.command} {log:q}"
