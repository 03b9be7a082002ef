# The transcriptome study as it was published: normal tissue inside the TCGA classes, no log of
# counts, and folds that ignore subjects. Its report says what that inflates.
results: results/published
transcriptome_study:
  protocol: published
