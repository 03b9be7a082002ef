GENE_COUNT_SETTINGS = config["gene_count_study"]
GENE_COUNT_FOLDER = RESULTS / "gene_count_study"
# A bare name stands for the dataset of that name under `datasets`, or else in the catalogue.
OWN_DATASETS = {spec["name"]: MAIN.source(key) for key, spec in MAIN.datasets.items()}
GENE_COUNT = add_analysis(
    "gene_count_study",
    [OWN_DATASETS.get(str(entry), entry) for entry in GENE_COUNT_SETTINGS["datasets"]],
    models=[],
)
GENE_COUNT_FINDINGS = expand(
    WORK / "gene_count_study/{dataset}/findings.bin", dataset=GENE_COUNT.datasets
)
# The figure that every dataset has stands for the rest. Snakemake would empty a directory(),
# and with it whatever the user keeps there.
GENE_COUNT_FIGURES = expand(
    GENE_COUNT_FOLDER / "figures/{dataset}-svm-cost.svg", dataset=GENE_COUNT.datasets
)


rule gene_count_study:
    """Xi's study of errors against the number of genes."""
    input:
        [GENE_COUNT.prepared(dataset) for dataset in GENE_COUNT.datasets],
        GENE_COUNT_FINDINGS,
        GENE_COUNT_FIGURES,
        multiext(
            f"{GENE_COUNT_FOLDER}/",
            "errors.tsv",
            "svm_cost.tsv",
            "wrapper.tsv",
            "wrapper_models.tsv",
            "claims.tsv",
            "report.html",
        ),


rule gene_count_experiments:
    input:
        dataset=WORK / "{analysis}/{dataset}/dataset.bin",
    output:
        findings=WORK / "{analysis}/{dataset}/findings.bin",
    log:
        LOGS / "{analysis}/{dataset}/experiments.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(
            shape_of, lambda w: shape_of(w).samples * GENE_COUNT_SETTINGS["draws"] / 10
        ),
    params:
        **stage(
            "gene_count_experiments",
            {
                "pairs": sorted(set(GENE_COUNT_SETTINGS["pairs"])),
                "costs": sorted(set(GENE_COUNT_SETTINGS["C"])),
                "draws": GENE_COUNT_SETTINGS["draws"],
                "seed": config["seed"],
            },
        ),
    shell:
        "{params.command} {log:q}"


rule gene_count_report:
    input:
        findings=GENE_COUNT_FINDINGS,
    output:
        errors=GENE_COUNT_FOLDER / "errors.tsv",
        svm_cost=GENE_COUNT_FOLDER / "svm_cost.tsv",
        wrapper=GENE_COUNT_FOLDER / "wrapper.tsv",
        wrapper_models=GENE_COUNT_FOLDER / "wrapper_models.tsv",
        claims=GENE_COUNT_FOLDER / "claims.tsv",
        figures=GENE_COUNT_FIGURES,
        page=GENE_COUNT_FOLDER / "report.html",
    log:
        LOGS / "gene_count_study/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("gene_count_report", {"order": list(GENE_COUNT.datasets)}),
    shell:
        "{params.command} {log:q}"
