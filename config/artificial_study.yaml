# The artificial experiments of Lausser et al. 2020, and the defaults of the target
# artificial_study. Each cell has its own seed, so a wider grid keeps the cells of this one.
artificial_study:
  dimensions: [2, 10, 100]
  samples_per_class: 50 # for training, and as many again for testing
  repeats: 10
  distances: {from: 1, to: 5, step: 0.1} # between the centroids, on clean data; or a list
  noise_distance: 4
  noises: [none, scale, shift, affine, exponential]
  strengths: [0, 1, 2, 3, 4, 5] # the paper's p; 0 is no noise
  C: 1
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
  reading_repeats: 200 # of the target artificial_readings
