# The default run. config/README.md explains every key.

results: results
downloads: resources/downloads
mirror: null # a folder or URL laid out as <host>/<path>, used instead of the network
seed: 0

cross_validation:
  folds: 10
  repeats: 10

models:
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

datasets: # both come with invarix, so the default run needs no network
  - golub_train
  - bcr_abl

permutation_test:
  permutations: 199 # 0 leaves the test out
  models:
    - model: svm-l2-affine
      class_weight: balanced
