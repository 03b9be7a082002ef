# The transcriptome study without a network: the two bundled cohorts, and the two-class cohorts
# of the reference data that the tests read from ../shared/data.
results: results/local
transcriptome_study:
  datasets:
    - golub_train
    - bcr_abl
    - name: aml_gse2191
      expression: ../shared/data/matrices/aml_gse2191/expression.tsv.gz
      samples: ../shared/data/matrices/aml_gse2191/samples.tsv
      label: label
      scale: linear
    - name: borovecki
      expression: ../shared/data/matrices/borovecki/expression.tsv.gz
      samples: ../shared/data/matrices/borovecki/samples.tsv
      label: label
      scale: linear
    - name: gse6956c
      expression: ../shared/data/matrices/gse6956c/expression.tsv.gz
      samples: ../shared/data/matrices/gse6956c/samples.tsv
      label: label
      scale: log2
      group: patient
    - name: iwamoto
      expression: ../shared/data/matrices/iwamoto/expression.tsv.gz
      samples: ../shared/data/matrices/iwamoto/samples.tsv
      label: label
      scale: log2
      note: The samples of the paper's d7, summarised by gene and not by probe set.
    - name: pomeroy
      expression: ../shared/data/matrices/pomeroy/expression.tsv.gz
      samples: ../shared/data/matrices/pomeroy/samples.tsv
      label: label
      scale: log2
    - name: shipp
      expression: ../shared/data/matrices/shipp/expression.tsv.gz
      samples: ../shared/data/matrices/shipp/samples.tsv
      label: label
      scale: linear
      note: The paper's d14, as deposited intensities and not RMA.
    - name: singh
      expression: ../shared/data/matrices/singh/expression.tsv.gz
      samples: ../shared/data/matrices/singh/samples.tsv
      label: label
      scale: linear
      note: The paper's d15, as deposited intensities and not RMA.
    - name: welsh
      expression: ../shared/data/matrices/welsh/expression.tsv.gz
      samples: ../shared/data/matrices/welsh/samples.tsv
      label: label
      scale: linear
