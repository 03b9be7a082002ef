rule evidence:
    """Run the permutation test, leave out each batch, and validate on other cohorts."""
    input:
        rules.validate.input,
        [
            path
            for dataset in MAIN.datasets
            for paths in evidence_files(dataset).values()
            for path in paths
        ],


rule permutation_test:
    input:
        dataset=MAIN.prepared("{dataset}"),
    output:
        table=PERMUTATION,
    log:
        LOGS / "main/{dataset}/permutation/{model}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            shape_of,
            seconds_for(
                PERMUTATIONS * MAIN.cross_validation["folds"],
                lambda w: PERMUTED[w.model],
            ),
        ),
    params:
        **stage(
            "permute",
            lambda w: {
                "model": PERMUTED[w.model],
                "folds": MAIN.cross_validation["folds"],
                "permutations": PERMUTATIONS,
                "seed": MAIN.seed,
            },
            modules=lambda w: modules_of(PERMUTED[w.model]),
        ),
    shell:
        "{params.command} {log:q}"


rule leave_batch_out:
    input:
        dataset=MAIN.prepared("{dataset}"),
    output:
        table=BATCHES,
    log:
        LOGS / "main/{dataset}/batches/{model}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, seconds_for(50, model_of)),
    params:
        **stage(
            "leave_batch_out",
            lambda w: {"model": model_of(w), "seed": MAIN.seed},
            modules=lambda w: modules_of(model_of(w)),
        ),
    shell:
        "{params.command} {log:q}"


rule confounding:
    input:
        dataset=MAIN.prepared("{dataset}"),
    output:
        table=CONFOUNDING,
    log:
        LOGS / "main/{dataset}/confounding.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=1),
    params:
        **stage("confounding", {"seed": MAIN.seed}),
    shell:
        "{params.command} {log:q}"
