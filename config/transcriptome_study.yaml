# The comparison of Lausser et al. 2020, and the defaults of the target transcriptome_study.
# It downloads raw data from GEO and TCGA. Folds and repeats are those of `cross_validation`.
transcriptome_study:
  protocol: default # tumours only in TCGA classes, log of counts, one subject in one fold
  # d22 is not identified, and the report says so. melanoma_gse8401 is its nearest stand-in.
  datasets: [d1, d2, d3, d4, d5, d6, d7, d8, d9, d10, d11, d12, d13, d14, d15, d16, d17, d18,
             d19, d20, d21, d22, d23, d24, d25, d26, d27]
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
    - knn-1
    - knn-3
    - knn-5
    - forest-100
    - forest-200
    - forest-300
    - autoencoder-100
    - autoencoder-500
    - autoencoder-1000
    - majority
