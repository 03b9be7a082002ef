# What the rules ask about a job: its files, its settings and its size. Each stage's file
# defines the patterns that these use.


def code_of(stage, modules=lambda wildcards: ()):
    """A param that changes with the stage's code, and with that of the modules it loads by name."""
    return lambda wildcards: FINGERPRINTS.of_stage(stage, modules(wildcards))


def user_input(path):
    """A file of the user's as an input. Its content is compared as a param, and its time is not."""
    return local(path if SURROUNDINGS.is_made(path) else ancient(path))


def user_inputs(paths):
    """A file that is nowhere is left for the job to name, in its own words."""
    return [user_input(str(path)) for path in paths if SURROUNDINGS.holds(path)]


def analysis_of(wildcards):
    return ANALYSES[wildcards.get("analysis", "main")]


def spec_of(wildcards):
    return analysis_of(wildcards).located[wildcards.dataset]


def model_of(wildcards):
    return analysis_of(wildcards).known[wildcards.model]


def model_settings(wildcards):
    return as_json(model_of(wildcards).settings())


def model_modules(wildcards):
    return model_of(wildcards).modules


def shape_of(wildcards):
    return analysis_of(wildcards).shapes[wildcards.dataset]


def is_tolerant(wildcards):
    return analysis_of(wildcards).survey


def seconds_for(fits, model=model_of):
    return lambda w: analysis_of(w).seconds(w.dataset, model(w), fits)


def for_each_pair(*patterns):
    """The patterns for every dataset and model of the main analysis."""
    return expand(patterns, dataset=list(MAIN.datasets), model=list(MAIN.models))


def files_of(wildcards):
    return analysis_of(wildcards).user_files(wildcards.dataset)


def source_modules(wildcards):
    return [kind_of(spec_of(wildcards)).module]


def quantifications_of(wildcards):
    """RSEM's files for a dataset of reads, and none for any other."""
    spec = spec_of(wildcards)
    found = READS[wildcards.dataset] if spec.reads else []
    return expand(
        QUANTIFIED,
        dataset=wildcards.dataset,
        sample=[sample for sample in found if sample not in spec.exclude],
        level="isoforms" if spec.level == "transcript" else "genes",
    )


def reads_of(wildcards):
    return READS[wildcards.dataset][wildcards.sample]


def megabytes(*paths):
    return sum(os.path.getsize(path) for path in paths if os.path.isfile(path)) >> 20


def transcripts_of(wildcards):
    return Path(spec_of(wildcards).transcripts)


def read_megabytes(wildcards):
    return megabytes(*reads_of(wildcards).files)


def divided_work(dataset, model):
    """The blocks of repeats that other jobs fit: none, where one job can do all."""
    files = MAIN.block_files(dataset, model)
    return files if len(files) > 1 else []


def own_block(wildcards, model):
    """The repeats that a job fits itself, as `first-last`, or None."""
    if "block" in wildcards.keys():
        return wildcards.block
    return None if divided_work(wildcards.dataset, model) else f"1-{MAIN.repeats}"


class Fitting:
    """What a rule asks about a job that fits `models`, or the model of its wildcard."""

    def __init__(self, models=("{model}",)):
        self.models = list(models)

    def each(self, pattern):
        return [pattern.replace("{model}", model) for model in self.models]

    def names(self, wildcards):
        return [model.format(**wildcards) for model in self.models]

    def specs(self, wildcards):
        return [analysis_of(wildcards).known[name] for name in self.names(wildcards)]

    def settings(self, wildcards):
        return [as_json(spec.settings()) for spec in self.specs(wildcards)]

    def modules(self, wildcards):
        return [module for spec in self.specs(wildcards) for module in spec.modules]

    def blocks(self, wildcards):
        names = self.names(wildcards)
        return [f for name in names for f in divided_work(wildcards.dataset, name)]

    def trees(self, wildcards):
        name, analysis = self.names(wildcards)[0], analysis_of(wildcards)
        block = own_block(wildcards, name)
        return analysis.tree_files(wildcards.dataset, name, block) if block else []

    def seconds(self, wildcards):
        block = own_block(wildcards, self.names(wildcards)[0]) or "1-0"
        first, last = map(int, block.split("-"))
        fits, analysis = (last - first + 1) * MAIN.folds, analysis_of(wildcards)
        specs = self.specs(wildcards)
        return sum(analysis.seconds(wildcards.dataset, spec, fits) for spec in specs)

    def threads(self, wildcards):
        # So many samples often hold many classes, which the estimate cannot know.
        is_large = shape_of(wildcards).samples >= 2000
        is_long = is_large or self.seconds(wildcards) >= SHORT_SECONDS
        return 4 if is_long and self.specs(wildcards)[0].id.startswith("svm-") else 1

    def priority(self, wildcards):
        """Longest first, so that no core waits for a long job at the end."""
        return min(1 + self.seconds(wildcards), FIRST - 1)

    def group(self, wildcards):
        is_short = on_cluster() and self.seconds(wildcards) < SHORT_SECONDS
        return "short" if is_short else None


def for_each_validation(pattern, *datasets):
    return [
        pattern.format(dataset=dataset, other=other, model=model)
        for dataset in datasets
        for other in MAIN.others(dataset)
        for model in MAIN.models
    ]


def validation_order(*datasets):
    return for_each_validation("{dataset}/{other}/{model}", *datasets)


def larger_shape(wildcards):
    return max(shape_of(wildcards), MAIN.shapes[wildcards.other])


def evidence_files(dataset):
    """The tables that this dataset has, by kind."""
    batched = [dataset] if MAIN.has_batches(dataset) else []
    validated = [dataset] if MAIN.others(dataset) else []
    joined = [dataset] if MAIN.studies(dataset) else []
    return {
        "permutation": expand(
            PERMUTATION, dataset=dataset, model=[] if joined else TESTED
        ),
        "studies": expand(STUDIES, dataset=joined),
        "batches": expand(BATCHES, dataset=batched, model=list(MAIN.models)),
        "confounding": expand(CONFOUNDING, dataset=dataset),
        "quality": expand(QUALITY, dataset=dataset),
        "validation": expand(DATASET_VALIDATION, dataset=validated),
    }


def permuted_model(wildcards):
    return PERMUTED[wildcards.model]


def clinical_files(dataset):
    """The pairs of tables that the config asks of this dataset."""
    sized = [dataset] if SETTINGS["panel_sizes"] else []
    described = [dataset] if MAIN.datasets[dataset].covariates else []
    return {
        "panels": expand([PANELS, PANELS_ELSEWHERE], dataset=sized),
        "covariates": expand([COVARIATES, SUBGROUPS], dataset=described),
    }


def for_each_panel(pattern):
    return expand(pattern, model=MAIN.panels, allow_missing=True)


def for_each_trial(pattern):
    return lambda wildcards: [
        pattern.format(dataset=wildcards.dataset, other=other, model=model)
        for model in MAIN.panels
        for other in MAIN.others(wildcards.dataset)
    ]


def for_each_model(pattern):
    return expand(pattern, model=list(MAIN.models), allow_missing=True)


def study_pages(wildcards):
    """The papers' studies whose page exists, or will once this run ends."""
    return [
        name
        for name in ("artificial_study", "transcriptome_study", "gene_count_study")
        if is_target(name) or (WORKSPACE.results / name / "report.html").is_file()
    ]


def svm_modules(wildcards):
    return ModelSpec.of("svm-l2-none").modules


def transcriptome_blocks(wildcards):
    return [
        path
        for pair in TRANSCRIPTOME.pairs()
        for path in TRANSCRIPTOME.block_files(*pair)
    ]
