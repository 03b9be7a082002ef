# The defaults of `snakemake gene_count_study`. docs/gene-count-study.md explains each key.
gene_count_study:
  datasets:
    - {name: golub, transform: none} # the paper works on raw intensities
    - yeast
  pairs: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
          20, 25, 35, 50, 75, 100, 150, 200, 250, 300, 350, 400]
  C: [0.01, 0.1, 1, 10, 100]
  draws: 20
