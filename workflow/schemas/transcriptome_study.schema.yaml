$schema: https://json-schema.org/draft/2020-12/schema
description: The transcriptome study. docs/invariance-study.md explains each key.
type: object
additionalProperties: false
properties:
  protocol:
    enum: [default, published]
  datasets:
    $ref: config.schema.yaml#/$defs/datasets
  models:
    $ref: config.schema.yaml#/$defs/models
