TRANSCRIPTOME_SETTINGS = SETTINGS["transcriptome_study"]
TRANSCRIPTOME_FOLDER = RESULTS / "transcriptome_study"


rule transcriptome_study:
    """Compare the SVMs with reference classifiers on a list of datasets (Lausser et al.)."""
    input:
        TRANSCRIPTOME.each("measured.npz", "dataset.npz", "splits.npz"),
        transcriptome_blocks,
        TRANSCRIPTOME_FOLDER / "report.html",


rule transcriptome_report:
    input:
        datasets=TRANSCRIPTOME.each("dataset.npz"),
        held_out=transcriptome_blocks,
    output:
        page=TRANSCRIPTOME_FOLDER / "report.html",
        figure=TRANSCRIPTOME_FOLDER / "figure5.svg",
        tables=expand(
            TRANSCRIPTOME_FOLDER / "{name}.tsv",
            name=["accuracy", "datasets", "failures", "comparisons", "signatures"],
        ),
    log:
        LOGS / "transcriptome_study/report.log",
    benchmark:
        LOGS / "transcriptome_study/report.benchmark.txt"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        code=code_of("papers.transcriptome_report"),
        specs=lambda w: [
            as_json(spec.describing()) for spec in TRANSCRIPTOME.datasets.values()
        ],
        models=lambda w: [
            as_json(model.settings()) for model in TRANSCRIPTOME.models.values()
        ],
        blocks=lambda w: [
            len(TRANSCRIPTOME.blocks(*pair)) for pair in TRANSCRIPTOME.pairs()
        ],
        unavailable=lambda w: as_json(papers.unavailable(TRANSCRIPTOME_SETTINGS)),
        protocol=TRANSCRIPTOME_SETTINGS["protocol"],
        folder=subpath(output.page, parent=True),
    shell:
        "{params.job} papers.transcriptome_report --log {log:q} --specs {params.specs:q}"
        " --datasets {input.datasets:q} --models {params.models:q}"
        " --held-out {input.held_out:q} --blocks {params.blocks:q}"
        " --unavailable {params.unavailable:q} --protocol {params.protocol:q}"
        " --folder {params.folder:q}"
