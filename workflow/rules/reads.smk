from invarix.errors import InputError
from invarix.io.reads import find_reads
from invarix.sources.reads import require_programs

# RSEM can take hours. So the rules below have no `code` param: its options decide their results.
RSEM_WORK = f"{WORK}/main/{{dataset}}"
QUANTIFIED = f"{RESULTS}/{{dataset}}/quantifications/{{sample}}.{{level}}.results"

with plain_errors():
    READS = {
        dataset: find_reads(Path(SURROUNDINGS.locate(Path(spec.reads))))
        for dataset, spec in MAIN.datasets.items()
        if spec.reads
    }
    if READS:
        require_programs()
    for analysis in ANALYSES.values():
        for dataset, spec in analysis.datasets.items():
            main = MAIN.datasets.get(dataset)
            if spec.reads and not (main and main.measuring() == spec.measuring()):
                raise InputError(
                    f"A study reads the FASTQ files of '{spec.name}'. "
                    "List that dataset, with the same keys, under `datasets:` too."
                )


rule check_reads:
    """Find a fault in the sample sheet at the start, and not after hours of RSEM."""
    input:
        lambda w: user_inputs(files_of(w)),
    output:
        checked=f"{RSEM_WORK}/sheet.checked",
    log:
        LOGS / "main/{dataset}/check_reads.log",
    # It goes first by priority. Were it RSEM's input, each edit of the sheet would repeat RSEM.
    priority: 2 * FIRST
    localrule: True
    conda:
        ENVIRONMENT
    params:
        job=JOB,
        content=lambda w: FINGERPRINTS.of_inputs(files_of(w)),
        spec=lambda w: as_json(spec_of(w).measuring()),
        samples=lambda w: list(READS[w.dataset]),
    shell:
        "{params.job} quantify.check_sheet --log {log:q} --spec {params.spec:q}"
        " --samples {params.samples:q} --checked {output.checked:q}"


rule rsem_reference:
    """rsem-prepare-reference, with each transcript's gene taken from its header."""
    input:
        transcripts=lambda w: user_inputs([transcripts_of(w)]),
    output:
        folder=directory(f"{RSEM_WORK}/rsem_reference"),
    log:
        LOGS / "main/{dataset}/rsem_reference.log",
    benchmark:
        LOGS / "main/{dataset}/rsem_reference.benchmark.txt"
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=lambda w, attempt: attempt
        * min(16_000, 1000 + 100 * megabytes(transcripts_of(w))),
        runtime=lambda w, attempt: attempt * (20 + megabytes(transcripts_of(w))),
    params:
        job=JOB,
        content=lambda w: FINGERPRINTS.of_inputs([transcripts_of(w)]),
        transcripts=lambda w, output: str(transcripts_of(w)),
        options="--bowtie2",
    shell:
        "{params.job} quantify.reference --log {log:q} --threads {threads}"
        " --transcripts {params.transcripts:q} --options {params.options:q}"
        " --folder {output.folder:q}"


rule rsem_sample:
    """rsem-calculate-expression, once the sample's FASTQ files are known to be whole."""
    input:
        first=lambda w: [local(str(path)) for path in reads_of(w).first],
        second=lambda w: [local(str(path)) for path in reads_of(w).second],
        reference=f"{RSEM_WORK}/rsem_reference",
    output:
        genes=QUANTIFIED.replace("{level}", "genes"),
        isoforms=QUANTIFIED.replace("{level}", "isoforms"),
    log:
        LOGS / "main/{dataset}/rsem/{sample}.log",
    benchmark:
        LOGS / "main/{dataset}/rsem/{sample}.benchmark.txt"
    wildcard_constraints:
        sample="[^/]+",
    priority: FIRST
    conda:
        ENVIRONMENT
    threads: lambda w: min(8, 1 + read_megabytes(w) // 20)
    resources:
        mem_mb=lambda w, attempt: attempt * min(32_000, 1000 + 4 * read_megabytes(w)),
        runtime=lambda w, attempt: attempt * (20 + read_megabytes(w) // 10),
    params:
        job=JOB,
        content=lambda w: reads_of(w).stamp(),
        # Snakemake would overlook new transcripts once the reference's folder is deleted.
        transcripts=lambda w: FINGERPRINTS.of_inputs([transcripts_of(w)]),
        options="--bowtie2 --no-bam-output",
    shell:
        "{params.job} quantify.sample --log {log:q} --threads {threads}"
        " --first {input.first:q} --second {input.second:q} --reference {input.reference:q}"
        " --options {params.options:q} --genes {output.genes:q} --isoforms {output.isoforms:q}"
