GENE_COUNT_SETTINGS = SETTINGS["gene_count_study"]
GENE_COUNT_FOLDER = RESULTS / "gene_count_study"
GENE_COUNT_TABLES = expand(
    GENE_COUNT_FOLDER / "{name}.tsv",
    name=["errors", "svm_cost", "wrapper", "wrapper_models", "claims"],
)
# The figure that every dataset has stands for the rest. Snakemake would empty a directory(),
# and with it whatever the user keeps there.
GENE_COUNT_FIGURES = expand(
    GENE_COUNT_FOLDER / "figures/{dataset}-svm-cost.svg",
    dataset=list(GENE_COUNT.datasets),
)


rule gene_count_study:
    """Xi's study of errors against the number of genes."""
    input:
        GENE_COUNT.each("measured.npz", "dataset.npz", "findings.npz"),
        GENE_COUNT_TABLES,
        GENE_COUNT_FIGURES,
        GENE_COUNT_FOLDER / "report.html",


rule gene_count_experiments:
    input:
        dataset=DATASET,
    output:
        findings=WORK / "{analysis}/{dataset}/findings.npz",
    log:
        LOGS / "{analysis}/{dataset}/experiments.log",
    benchmark:
        LOGS / "{analysis}/{dataset}/experiments.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(
            shape_of, lambda w: shape_of(w).samples * GENE_COUNT_SETTINGS["draws"] / 10
        ),
    params:
        job=JOB,
        code=code_of("papers.gene_count_experiments"),
        pairs=sorted(set(GENE_COUNT_SETTINGS["pairs"])),
        costs=sorted(set(GENE_COUNT_SETTINGS["C"])),
        draws=GENE_COUNT_SETTINGS["draws"],
        seed=MAIN.seed,
    shell:
        "{params.job} papers.gene_count_experiments --log {log:q} --dataset {input.dataset:q}"
        " --pairs {params.pairs:q} --costs {params.costs:q} --draws {params.draws:q}"
        " --seed {params.seed:q} --findings {output.findings:q}"


rule gene_count_report:
    input:
        findings=GENE_COUNT.each("findings.npz"),
    output:
        tables=GENE_COUNT_TABLES,
        figures=GENE_COUNT_FIGURES,
        page=GENE_COUNT_FOLDER / "report.html",
    log:
        LOGS / "gene_count_study/report.log",
    benchmark:
        LOGS / "gene_count_study/report.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("papers.gene_count_report"),
        datasets=list(GENE_COUNT.datasets),
        folder=subpath(output.page, parent=True),
    shell:
        "{params.job} papers.gene_count_report --log {log:q} --datasets {params.datasets:q}"
        " --findings {input.findings:q} --folder {params.folder:q}"
