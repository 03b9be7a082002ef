$schema: "https://json-schema.org/draft/2020-12/schema"
description: >-
  One entry under `datasets`: a name from the catalogue, or a mapping. The keywords for mappings
  do not apply to a name, and `pattern` applies only to it.
type: [string, object]
pattern: \S
required: [name]
additionalProperties: false
properties:
  name: {type: string, minLength: 1, description: Names the dataset's results.}
  from: {type: string, description: The catalogue entry whose settings this one changes.}
  protocol:
    enum: [default, published]
    description: "`published`: no subject groups, and the entry's `as_published` settings."
  validate_on:
    type: array
    items: {type: string}
    uniqueItems: true
    description: Names of other datasets in the list, on which this one's models are tested.

  # The source: exactly one of expression, cel, quantifications, reads, geo and tcga.
  expression: &text {type: string, minLength: 1}
  cel: *text
  quantifications: *text
  reads: *text
  geo: {type: string, pattern: "^(GSE|GDS)[0-9]+$"}
  tcga:
    type: [string, array]
    pattern: &cohort "^[A-Za-z-]+$"
    items: {type: string, pattern: *cohort}
    minItems: 1
  studies:
    type: array
    items: {type: string}
    minItems: 2
    uniqueItems: true
    description: Names of two or more other datasets in the list, to train on together.

  # Local files.
  samples: *text
  transcripts: *text
  layout: *text
  sample_id: *text
  feature_id: *text
  decimal: {enum: [".", ","]}
  worksheet: *text
  samples_worksheet: *text
  measure: *text
  level: {enum: [gene, transcript]}

  # GEO and TCGA.
  platform:
    type: [string, array]
    pattern: &platform "^GPL[0-9]+$"
    items: {type: string, pattern: *platform}
    minItems: 1
  geo_files: {enum: [matrix, soft, cel]}
  annotation: {type: string, pattern: *platform}
  tcga_source: {enum: [firehose, firehose-counts, gdc]}
  tissue: {enum: [tumour, normal, all]}

  # Samples and classes.
  label: *text
  classes:
    type: [object, array]
    minItems: 2
    items: &value {type: [string, number, boolean]}
    additionalProperties: &values
      type: [string, number, boolean, array]
      items: *value
      minItems: 1
  class_words: {type: object, minProperties: 1, additionalProperties: *values}
  ignore_words: *values
  other_class: *text
  where: {type: object, additionalProperties: *values}
  subset: {enum: [train, test]}
  exclude: *values
  sizes: &sizes
    type: [object, "null"]
    additionalProperties: {type: [integer, array], minimum: 1, items: {type: integer, minimum: 1}}
  cohort_sizes: *sizes
  group: {type: [string, "null"]}
  group_pattern: *text
  repeated_subjects: {type: boolean}
  batch: {type: [string, "null"]}

  # Genes.
  symbols: *text
  genes: *text

  # The diagnostic test.
  positive: *value
  prevalence: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  operating_point:
    type: object
    minProperties: 1
    maxProperties: 1
    additionalProperties: false
    description: "Give one rate, as in {sensitivity: 0.95} or {specificity: 0.9}."
    properties:
      sensitivity: &rate
        type: number
        minimum: 0.5
        maximum: 0.9999
        description: Give a share from 0.5 to below 1, such as 0.95 for 95%.
      specificity: *rate
  covariates:
    type: [string, array]
    minLength: 1
    items: *text
    uniqueItems: true

  # Values.
  scale: {enum: [linear, counts, log2]}
  check_scale: {type: boolean}
  normalise: {enum: [none, upper-quartile, cpm, tpm]}
  transform: {enum: [none, log2]}
  drop_controls: {type: boolean}
  merge_probes: {enum: [max, median, true, false]}

  # Shown in the report.
  citation: {type: string}
  note: {type: string}

  # Set by the catalogue.
  status: {type: string}
  bundled: {enum: [golub_train, bcr_abl]}
  published: {type: object, required: [format, files]}
