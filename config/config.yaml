# The settings of a run, at their defaults. A config of your own needs only the keys it changes.
# Paths are relative to the folder that the run starts in.

datasets:
  # These two come with invarix and need no network. Replace them with yours.
  - golub_train
  - bcr_abl
  # - name: mine
  #   expression: expression.csv # genes and samples, either way round
  #   samples: samples.csv # one row per sample
  #   label: diagnosis # the column that holds the classes
  #   scale: linear # linear (intensities), counts, or log2 (anything already transformed)
  #   group: patient # optional: a column whose samples stay in one fold
  #   batch: site # optional: a column to leave out one value at a time
  #   symbols: probes.tsv # optional: a table of each probe's gene symbol
  #   validate_on: [other] # optional: other datasets of this list to test on

models:
  - auto # built to work in another laboratory; the report recommends it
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
  # - {model: svm-l2-shift, name: small, pairs: 25, C: 0.1, class_weight: balanced}

cross_validation:
  folds: 10 # fewer are used if a class is smaller than this
  repeats: 10

permutation_test:
  permutations: 199 # 0 leaves the test out
  models:
    - {model: svm-l2-affine, class_weight: balanced}

seed: 0
results: results
downloads: resources/downloads
mirror: null # a folder or URL laid out as <host>/<path>, used instead of the network
