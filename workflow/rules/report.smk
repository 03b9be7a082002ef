REPORT = f"{RESULTS}/report.html"
CHAPTER = f"{MAIN.folder}/{{dataset}}/chapter.json"
# Joined studies come first: their model is the one that the run is for.
CHAPTERS = sorted(MAIN.datasets, key=lambda name: not MAIN.datasets[name].studies)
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
        EVALUATED,
        expand(FIGURE, dataset=list(MAIN.datasets), name=list(FIGURES)),
        REPORT,


rule report_chapter:
    input:
        unpack(lambda w: evidence_files(w.dataset)),
        unpack(lambda w: clinical_files(w.dataset)),
        dataset=MAIN_DATASET,
        held_out=for_each_model(HELD_OUT),
        signatures=for_each_model(SIGNATURE),
        misclassified=for_each_model(MISCLASSIFIED),
        stress=for_each_model(STRESS),
        others=lambda w: expand(MAIN_DATASET, dataset=MAIN.others(w.dataset)),
        validated=lambda w: for_each_validation(VALIDATED, w.dataset),
    output:
        **FIGURES,
        part=CHAPTER,
    log:
        LOGS / "main/{dataset}/chapter.log",
    benchmark:
        LOGS / "main/{dataset}/chapter.benchmark.txt"
    conda:
        ENVIRONMENT
    resources:
        **needs(shape_of, copies=6),
    params:
        job=JOB,
        code=code_of("pages.chapter"),
        order=list(MAIN.models),
        seed=MAIN.seed,
        results=subpath(output.models, ancestor=3),
    shell:
        "{params.job} pages.chapter --log {log:q} --folder {wildcards.dataset:q}"
        " --dataset {input.dataset:q} --quality {input.quality:q}"
        " --held-out {input.held_out:q} --signatures {input.signatures:q}"
        " --misclassified {input.misclassified:q} --stress {input.stress:q}"
        " --batches {input.batches:q} --permutation {input.permutation:q}"
        " --confounding {input.confounding:q} --validation {input.validation:q}"
        " --others {input.others:q} --validated {input.validated:q}"
        " --studies {input.studies:q} --panels {input.panels:q}"
        " --covariates {input.covariates:q}"
        " --seed {params.seed:q} --results {params.results:q} --part {output.part:q}"


rule report_page:
    input:
        parts=expand(CHAPTER, dataset=CHAPTERS),
    output:
        page=report(
            REPORT,
            caption="../report/page.rst",
            category="Overview",
            labels={"page": "The answer and its evidence"},
        ),
        answers=MAIN.folder / "answers.txt",
    log:
        LOGS / "main/report.log",
    benchmark:
        LOGS / "main/report.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("pages.report"),
        order=CHAPTERS,
        studies=study_pages,
    shell:
        "{params.job} pages.report --log {log:q} --parts {input.parts:q}"
        " --studies {params.studies:q} --page {output.page:q} --answers {output.answers:q}"
