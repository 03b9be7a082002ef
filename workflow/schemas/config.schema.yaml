$schema: https://json-schema.org/draft/2020-12/schema
description: The invarix config. config/README.md explains each key.
type: object
additionalProperties: false
properties:
  results:
    type: string
    pattern: '^[^{}\n]+$'
    description: Name a folder, without braces.
    default: results
  downloads:
    type: string
    minLength: 1
    default: resources/downloads
  mirror:
    type: [string, "null"]
    default: null
  gene_table:
    type: [string, "null"]
    minLength: 1
    default: null
  seed:
    type: integer
    minimum: 0
    maximum: 4294967295
    default: 0
  cross_validation:
    $ref: "#/$defs/cross_validation"
    default: {folds: 10, repeats: 10}
  models:
    $ref: "#/$defs/models"
    default:
      - auto
      - svm-l2-none
      - svm-l2-scale
      - svm-l2-shift
      - svm-l2-affine
      - svm-l2-monotone
      - svm-l1-none
      - svm-l1-scale
      - svm-l1-shift
      - svm-l1-affine
      - svm-l1-monotone
  datasets:
    $ref: "#/$defs/datasets"
    default: [golub_train, bcr_abl]
  panel_sizes:
    type: [array, "null"]
    minItems: 1
    uniqueItems: true
    description: List numbers of genes, each once.
    items:
      type: integer
      minimum: 2
    default: null
  permutation_test:
    type: object
    additionalProperties: false
    properties:
      permutations:
        type: integer
        minimum: 0
        maximum: 100000
      models:
        $ref: "#/$defs/models"
    default:
      permutations: 199
      models: [{model: svm-l2-affine, class_weight: balanced}]
  gene_count_study:
    $ref: gene_count_study.schema.yaml
  artificial_study:
    $ref: artificial_study.schema.yaml
  transcriptome_study:
    $ref: transcriptome_study.schema.yaml

$defs:
  cross_validation:
    type: object
    additionalProperties: false
    properties:
      folds:
        type: integer
        minimum: 2
      repeats:
        type: integer
        minimum: 1
        maximum: 10000
      repeats_per_job:
        type: [integer, "null"]
        minimum: 1
  datasets:
    type: array
    minItems: 1
    description: List at least one dataset.
    items:
      type: [string, object]
      if:
        type: object
      then:
        $ref: dataset.schema.yaml
  models:
    type: array
    minItems: 1
    description: List at least one model.
    items:
      $ref: "#/$defs/model"
  model:
    type: [string, object]
    additionalProperties: false
    required: [model]
    properties:
      model:
        type: string
      name:
        type: string
        minLength: 1
      pairs:
        type: integer
        minimum: 1
      C:
        type: number
        exclusiveMinimum: 0
        maximum: 1.0e+12
      class_weight:
        type: [string, object, "null"]
        if:
          type: string
        then:
          enum: [balanced]
        propertyNames:
          type: string
        additionalProperties:
          type: number
          exclusiveMinimum: 0
      solver:
        enum: [auto, osqp]
      l1_ratio:
        type: number
        exclusiveMinimum: 0
        maximum: 1
      estimator:
        type: string
        pattern: '^[A-Za-z]\w*(\.[A-Za-z]\w*)+$'
        description: Give the full name of a classifier's class, such as sklearn.svm.SVC.
      params:
        type: object
        propertyNames:
          type: string
      max_genes:
        type: [integer, "null"]
        minimum: 2
      shrinkage:
        type: [number, string, "null"]
        if:
          type: string
          not:
            const: auto
        then:
          type: number
        minimum: 0
        maximum: 1
