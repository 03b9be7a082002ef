# Named datasets. Each entry holds the settings that a user would write under `datasets:`
# (see docs/public-data.md), and three more:
#   status        how sure the identification is, and what the entry has run on
#   as_published  what `protocol: published` changes, besides dropping subject groups
#   unavailable   why the entry cannot be run
# No address here has been tried against the live service.

golub_train:
  bundled: golub_train
  citation: Golub et al. 1999, training set, as in the Bioconductor package multtest.
  status: bundled
  scale: log2
  sizes: {ALL: 27, AML: 11}

bcr_abl:
  bundled: bcr_abl
  citation: Chiaretti et al. 2004, B-lineage samples, as in the Bioconductor package ALL.
  status: bundled
  scale: log2
  sizes: {BCR/ABL: 37, NEG: 42}

golub:
  citation: Golub et al. 1999, the Broad Institute's raw training and independent sets.
  status: &mirrored has run on a stored copy of the real files, never on a live download
  published:
    format: golub
    files:
      train:
        url: https://raw.githubusercontent.com/ayushsingh12march/DWDM-Assigment/e3ce8b438d5b8483b179775046a96981462a45b6/data_set_ALL_AML_train.txt
        sha256: e2bf57b9b078d265167c8e92b1ebe7e302afd367d8058195531fc29b3d1671e4
      test:
        url: https://raw.githubusercontent.com/ayushsingh12march/DWDM-Assigment/e3ce8b438d5b8483b179775046a96981462a45b6/data_set_ALL_AML_independent.txt
        sha256: 1c1f98eaa367468aa60bfda6c0e469f5e09d600d4288d9839f8b6b9e481c667d
      samples:
        url: https://raw.githubusercontent.com/ayushsingh12march/DWDM-Assigment/e3ce8b438d5b8483b179775046a96981462a45b6/table_ALL_AML_samples.txt
        sha256: c840dfdb6af176ce6ce7e54189f32d0f31da746df96e601cf09580fb25a873a9
  scale: linear
  sizes: {ALL: 47, AML: 25}

yeast:
  citation: Cho et al. 1998, Yeung's 384 cell-cycle genes, as in the CRAN package bgmm.
  status: *mirrored
  note: The samples are yeast genes, and the features are 17 time points.
  published:
    format: r-data
    files:
      data:
        url: https://raw.githubusercontent.com/cran/bgmm/729e30400c6b0070108fd3c2f0b699ebb7ea2a32/data/CellCycle.RData
        sha256: 408116054aad99d076e58b3f44472c277762dce369923ab59d9d28dc80ebb268
    values: [CellCycleData]
    labels: [CellCycleClass]
    sample_prefix: gene_
    feature_prefix: time_
  scale: log2
  classes: {early G1: 1, late G1: 2, S: 3, G2: 4, M: 5}
  sizes: {early G1: 67, late G1: 135, S: 75, G2: 52, M: 55}

shipp: &shipp
  citation: Shipp et al. 2002, as in the R package datamicroarray.
  status: *mirrored
  note: The file names no probes, so features are numbered by position.
  published:
    format: r-data
    files:
      data:
        url: https://raw.githubusercontent.com/ramhiser/datamicroarray/a95f6f68ed3debf48ee54f198435fa12aa655b16/data/shipp.RData
        sha256: 2f7b5fcb6dd874a67f7b463a5fc17d7e6b2ba69bd30277f8ec953b6b0b681e65
    values: [shipp, x]
    labels: [shipp, "y"]
    sample_prefix: shipp_
    feature_prefix: hu6800_
  scale: linear
  sizes: {DLBCL: 58, FL: 19}

singh: &singh
  citation: Singh et al. 2002, as prostate.train in the CRAN package SIS.
  status: *mirrored
  note: &numbered The file names no probes, so features are numbered, alike in singh and welsh.
  published:
    format: r-data
    files:
      data:
        url: https://raw.githubusercontent.com/cran/SIS/97c211f37ec3a8493bc2f55104dc4d2494bb825b/data/prostate.train.rda
        sha256: 8a4631313f6cd59ced2b2015edcdc11e6c94d05233702cdedc2272dc8df05dea
    values: [prostate.train]
    sample_prefix: singh_
    feature_prefix: u95_
  scale: linear
  classes: {tumour: 0, normal: 1}
  sizes: {normal: 50, tumour: 52}

welsh:
  citation: The Welsh prostate cohort, as prostate.test in the CRAN package SIS.
  status: *mirrored
  note: *numbered
  published:
    format: r-data
    files:
      data:
        url: https://raw.githubusercontent.com/cran/SIS/97c211f37ec3a8493bc2f55104dc4d2494bb825b/data/prostate.test.rda
        sha256: 75fedb23351a72018264ebb0d81668efc19149e1e6f04b91274c8edd3955e5ca
    values: [prostate.test]
    sample_prefix: welsh_
    feature_prefix: u95_
  scale: linear
  classes: {tumour: 0, normal: 1}
  sizes: {normal: 9, tumour: 25}

# The 27 datasets of Lausser et al. 2020, J. R. Soc. Interface, doi 10.1098/rsif.2019.0612.
# Its table names no accessions. "Matched" means that a public description of the study has the
# paper's classes and sizes; "likely" is weaker. Class words are expectations, which the sizes
# guard: a rule that gives other sizes stops the run and shows what it found.

d1:
  citation: GEO GSE34860; Lausser et al. 2020, table 3, d1.
  status: matched; never run on the real download
  geo: GSE34860
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: npm status
  classes: [wild-type, mutated]
  sizes: {wild-type: 21, mutated: 57}

d2:
  citation: GEO GSE5847; Lausser et al. 2020, table 3, d2.
  status: likely; never run on the real download
  repeated_subjects: true # the field patient_id is found by its name
  geo: GSE5847
  platform: GPL96
  geo_files: cel
  drop_controls: true
  class_words: {non-IBC: [non-IBC, nonIBC], IBC: IBC}
  sizes: {non-IBC: 69, IBC: 26}

d3:
  citation: GEO GSE89; Lausser et al. 2020, table 3, d3.
  status: matched; never run on the real download
  note: The deposited values, taken to be linear, with the controls kept as in the paper.
  geo: GSE89
  platform: GPL80
  geo_files: matrix
  scale: linear
  class_words: {Ta: [Ta, pTa], T1 and T2+: [T1, T2, T3, T4, pT1, pT2, pT3, pT4]}
  sizes: {Ta: 20, T1 and T2+: 20}

d4:
  citation: GEO GSE13601; Lausser et al. 2020, table 3, d4.
  status: matched; never run on the real download
  repeated_subjects: true
  geo: GSE13601
  platform: GPL8300
  geo_files: cel
  drop_controls: true
  class_words: {normal: normal, tumour: [tumor, tumour, cancer, carcinoma]}
  sizes: {normal: 26, tumour: 31}
  group: title
  group_pattern: 'Tongue (\d+)' # as in other public analyses of the series

d5:
  citation: GEO GSE30929; Lausser et al. 2020, table 3, d5.
  status: likely; never run on the real download
  geo: GSE30929
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: subtype
  class_words: {dedifferentiated: dedifferentiated, well-differentiated: well-differentiated}
  sizes: {dedifferentiated: 40, well-differentiated: 52}

d6:
  citation: GEO GSE4475; Lausser et al. 2020, table 3, d6.
  status: weakly matched; never run on the real download
  note: mBL is molecular Burkitt lymphoma, which the paper reads as monoclonal B-cell lymphocytosis.
  geo: GSE4475
  platform: GPL96
  geo_files: cel
  drop_controls: true
  class_words: {intermediate: intermediate, mBL: mBL}
  ignore_words: non-mBL
  sizes: {intermediate: 48, mBL: 44}

d7:
  citation: GEO GSE12654; Lausser et al. 2020, table 3, d7.
  status: matched; never run on the real download
  geo: GSE12654
  platform: GPL8300
  geo_files: cel
  drop_controls: true
  class_words: {control: control, schizophrenia: schizophrenia}
  sizes: {control: 15, schizophrenia: 13}

d8:
  citation: GEO GSE15641; Lausser et al. 2020, table 3, d8.
  status: matched; never run on the real download
  geo: GSE15641
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: title
  class_words: {normal: normal}
  other_class: tumour
  sizes: {normal: 23, tumour: 69}

d9:
  citation: GEO GSE4494; Lausser et al. 2020, table 3, d9.
  status: likely; never run on the real download
  note: Each strain has six rats, with five brain regions each. No field is known to name the rat.
  repeated_subjects: true
  geo: GSE4494
  platform: GPL85
  geo_files: cel
  drop_controls: true
  class_words: {iP: [iP, preferring], iNP: [iNP, non-preferring, nonpreferring]}
  sizes: {iP: 29, iNP: 30}

d10:
  citation: GEO GSE6631; Lausser et al. 2020, table 3, d10.
  status: matched; never run on the real download
  repeated_subjects: true
  geo: GSE6631
  platform: GPL8300
  geo_files: cel
  drop_controls: true
  label: title
  class_words: {normal: normal}
  other_class: cancer
  sizes: {normal: 22, cancer: 22}
  group: title
  group_pattern: '(\d+)\W*$' # the number that ends the title

d11:
  citation: GEO GSE10072; Lausser et al. 2020, table 3, d11.
  status: matched; never run on the real download
  geo: GSE10072
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: title
  class_words: {normal: normal, tumour: tumor}
  sizes: {normal: 49, tumour: 58}
  repeated_subjects: true
  group: title
  group_pattern: 'GT\d+'

d12:
  citation: GEO GSE6253; Lausser et al. 2020, table 3, d12.
  status: likely; never run on the real download
  geo: GSE6253
  platform: GPL8300
  geo_files: cel
  drop_controls: true
  class_words: {adenocarcinoma: [adenocarcinoma, AD, ADC], squamous: [squamous, SCC, SQ]}
  sizes: {adenocarcinoma: 14, squamous: 18}

d13:
  citation: GEO GSE27011; Lausser et al. 2020, table 3, d13.
  status: matched; never run on the real download
  geo: GSE27011
  platform: GPL6244
  geo_files: cel
  drop_controls: true
  class_words: {healthy: [ctrl, healthy], severe asthma: severe}
  sizes: {healthy: 18, severe asthma: 17}

d14:
  <<: *shipp
  citation: Shipp et al. 2002; Lausser et al. 2020, table 3, d14.
  note: The deposited intensities, where the paper used RMA. The paper swaps the two class sizes.

d15:
  <<: *singh
  citation: Singh et al. 2002; Lausser et al. 2020, table 3, d15.
  note: The deposited intensities, where the paper used RMA and left out the controls.

d16:
  citation: GEO GSE15568; Lausser et al. 2020, table 3, d16.
  status: likely; never run on the real download
  geo: GSE15568
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: title
  class_words: {non-CF: non-CF}
  other_class: CF
  sizes: {non-CF: 13, CF: 16}

d17:
  citation: GEO GDS963; Lausser et al. 2020, table 3, d17.
  status: likely; never run on the real download
  note: Several samples probably come from one person. No field is known to name the person.
  repeated_subjects: true
  geo: GDS963
  geo_files: cel
  drop_controls: true
  class_words: {healthy: [healthy, normal, control], macular degeneration: [macular degeneration, AMD]}
  sizes: {healthy: 18, macular degeneration: 18}

d18:
  citation: GEO GSE25136; Lausser et al. 2020, table 3, d18.
  status: matched; never run on the real download
  geo: GSE25136
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: recurrence status
  class_words: {non-recurrent: [non-recurrent, nonrecurrent], recurrent: recurrent}
  sizes: {non-recurrent: 40, recurrent: 39}

d19:
  citation: GEO GSE11543; Lausser et al. 2020, table 3, d19.
  status: likely; never run on the real download
  geo: GSE11543
  platform: GPL80
  geo_files: cel
  drop_controls: true
  class_words: {instable: [instable, unstable, MSI], stable: [stable, MSS]}
  sizes: {instable: 13, stable: 38}

d20:
  citation: GEO GSE29272; Lausser et al. 2020, table 3, d20.
  status: matched; never run on the real download
  geo: GSE29272
  platform: GPL96
  geo_files: cel
  drop_controls: true
  class_words: {non-cardia: [non-cardia, noncardia], cardia: cardia}
  ignore_words: [normal]
  sizes: {non-cardia: 72, cardia: 62}

d21:
  citation: GEO GSE29272; Lausser et al. 2020, table 3, d21.
  status: matched; never run on the real download
  geo: GSE29272
  platform: GPL96
  geo_files: cel
  drop_controls: true
  label: tissue
  class_words: {normal: normal}
  other_class: tumour
  sizes: {normal: 134, tumour: 134}
  repeated_subjects: true
  group: title
  group_pattern: '(\S+)[TN]$' # tumours' titles end in the patient and T; N is expected for normals

d22:
  citation: Lausser et al. 2020, table 3, d22.
  status: not identified
  sizes: {melanoma: 25, metastasis: 24}
  unavailable: >-
    No public study was found with its 25 melanomas and 24 metastases. The nearest stand-in is
    'melanoma_gse8401', which has 31 and 52.

melanoma_gse8401:
  citation: GEO GSE8401.
  status: a stand-in for d22, not the paper's data; never run on the real download
  geo: GSE8401
  platform: GPL96
  geo_files: cel
  drop_controls: true
  class_words: {metastasis: [metastasis, metastases, metastatic], melanoma: primary}
  sizes: {melanoma: 31, metastasis: 52}

# The paper's TCGA classes include adjacent normal tissue, and so do `cohort_sizes`.
# Firehose has 423 LIHC samples where the paper has 424.
d23:
  citation: The Cancer Genome Atlas, Firehose run of 2016-01-28; Lausser et al. 2020, table 3, d23.
  status: matched; never run on the real download
  tcga: [KICH, KIRC]
  cohort_sizes: &d23 {KICH: 91, KIRC: 606}
  as_published: {tissue: all, transform: none, sizes: *d23}

d24:
  citation: The Cancer Genome Atlas, Firehose run of 2016-01-28; Lausser et al. 2020, table 3, d24.
  status: matched; never run on the real download
  tcga: [KICH, KIRP]
  cohort_sizes: &d24 {KICH: 91, KIRP: 323}
  as_published: {tissue: all, transform: none, sizes: *d24}

d25:
  citation: The Cancer Genome Atlas, Firehose run of 2016-01-28; Lausser et al. 2020, table 3, d25.
  status: matched; never run on the real download
  tcga: [KIRC, KIRP]
  cohort_sizes: &d25 {KIRC: 606, KIRP: 323}
  as_published: {tissue: all, transform: none, sizes: *d25}

d26:
  citation: The Cancer Genome Atlas, Firehose run of 2016-01-28; Lausser et al. 2020, table 3, d26.
  status: matched; never run on the real download
  tcga: [CHOL, PAAD]
  cohort_sizes: &d26 {CHOL: 45, PAAD: 183}
  as_published: {tissue: all, transform: none, sizes: *d26}

d27:
  citation: The Cancer Genome Atlas, Firehose run of 2016-01-28; Lausser et al. 2020, table 3, d27.
  status: matched; never run on the real download
  tcga: [LIHC, PAAD]
  cohort_sizes: &d27 {LIHC: [423, 424], PAAD: 183}
  as_published: {tissue: all, transform: none, sizes: *d27}
