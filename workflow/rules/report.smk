REPORT = f"{RESULTS}/report.html"
QUALITY_PART = f"{MAIN.folder}/{{dataset}}/quality.bin"
RESULTS_PART = f"{MAIN.folder}/{{dataset}}/results.bin"
FIGURE = f"{RESULTS}/{{dataset}}/figures/{{name}}.svg"
FIGURES = {
    name: report(
        FIGURE.replace("{name}", name),
        caption=f"../report/{name}.rst",
        category="{dataset}",
        labels={"figure": title},
    )
    for name, title in {
        "models": "Models compared",
        "roc": "ROC curves",
        "confusion": "Confusion matrix",
        "sizes": "Signature sizes",
        "stress": "Stress test",
        "distributions": "Sample distributions",
        "pca": "Principal components",
    }.items()
}


rule report:
    """Write report.html."""
    input:
        MAIN.files(),
        expand(FIGURE, dataset=MAIN.datasets, name=FIGURES),
        REPORT,


rule draw_quality:
    input:
        dataset=MAIN.prepared("{dataset}"),
    output:
        part=QUALITY_PART,
        distributions=FIGURES["distributions"],
        pca=FIGURES["pca"],
    log:
        LOGS / "main/{dataset}/draw_quality.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        **stage("draw_quality"),
    shell:
        "{params.command} {log:q}"


rule draw_results:
    input:
        dataset=MAIN.prepared("{dataset}"),
        held_out=lambda w: [p for m in MAIN.models for p in MAIN.held_out(w.dataset, m)],
        tables=lambda w: expand(
            [SIGNATURE, MISCLASSIFIED, STRESS], dataset=w.dataset, model=MAIN.models
        )
        + evidence_files(w.dataset)["batches"],
        permutation=lambda w: evidence_files(w.dataset)["permutation"],
        confounding=lambda w: evidence_files(w.dataset)["confounding"],
        validation=lambda w: evidence_files(w.dataset)["validation"],
    output:
        part=RESULTS_PART,
        models=FIGURES["models"],
        roc=FIGURES["roc"],
        confusion=FIGURES["confusion"],
        sizes=FIGURES["sizes"],
        stress=FIGURES["stress"],
    log:
        LOGS / "main/{dataset}/draw_results.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=4),
    params:
        **stage(
            "draw_results", lambda w: {"folder": w.dataset, "order": [*MAIN.models]}
        ),
    shell:
        "{params.command} {log:q}"


rule report_page:
    input:
        results=expand(RESULTS_PART, dataset=MAIN.datasets),
        quality=expand(QUALITY_PART, dataset=MAIN.datasets),
    output:
        page=report(
            REPORT,
            caption="../report/page.rst",
            category="Overview",
            labels={"page": "The answer and its evidence"},
        ),
    log:
        LOGS / "main/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage(
            "report",
            {
                "order": [*MAIN.datasets],
                "models": [*MAIN.models.values()],
                "seed": MAIN.seed,
            },
        ),
    shell:
        "{params.command} {log:q}"
