$schema: https://json-schema.org/draft/2020-12/schema
description: The settings of the gene-count study. docs/gene-count-study.md explains each key.
type: object
additionalProperties: false
properties:
  datasets:
    $ref: config.schema.yaml#/$defs/datasets
  pairs:
    type: array
    minItems: 1
    description: List at least one number of gene pairs.
    items: {type: integer, minimum: 1}
  C:
    type: array
    minItems: 1
    description: List at least one value of C.
    items: {type: number, exclusiveMinimum: 0}
  draws:
    type: integer
    minimum: 1
    maximum: 10000
