$schema: https://json-schema.org/draft/2020-12/schema
description: The grid of the artificial study. docs/invariance-study.md explains each key.
type: object
additionalProperties: false
properties:
  dimensions:
    $ref: "#/$defs/list"
    items: {type: integer, minimum: 2, maximum: 100000}
  samples_per_class: {type: integer, minimum: 1, maximum: 10000}
  repeats: &repeats {type: integer, minimum: 1, maximum: 10000}
  distances:
    type: [array, object]
    minItems: 1
    uniqueItems: true
    items: &distance {type: number, minimum: 0, maximum: 100}
    additionalProperties: false
    properties:
      from: *distance
      to: *distance
      step: {type: number, minimum: 1.0e-6}
  noise_distance: *distance
  noises:
    $ref: "#/$defs/list"
    items:
      enum: [none, scale, shift, affine, exponential]
  strengths:
    $ref: "#/$defs/list"
    items: {type: number, minimum: 0, maximum: 10}
  C: {type: number, exclusiveMinimum: 0, maximum: 1.0e+12}
  models:
    $ref: "#/$defs/list"
    items:
      type: string
      pattern: "^svm-l[12]-(none|scale|shift|affine|monotone)$"
      description: The study compares the ten SVMs, such as svm-l2-shift.
  reading_repeats: *repeats
$defs:
  list:
    type: array
    minItems: 1
    uniqueItems: true
    description: List at least one value, and none twice.
