# What the jobs need under `--sdm conda`. Snakemake itself runs outside this environment.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - anndata=0.12
  - beautifulsoup4
  - filelock
  - platformdirs
  - jinja2=3.1
  - matplotlib-base=3.11
  - numba=0.68
  - numpy=2.4
  - osqp=1.1
  - pandas=2.3
  - pyarrow
  - python-calamine
  - python-isal
  - pyyaml=6
  - rdata=1.1
  - requests=2
  - scikit-learn=1.9
  - scipy=1.17
  - seaborn-base=0.13
  - six
  - threadpoolctl=3
  - tqdm=4
  - pip
  - pip:
      - GEOparse==2.0.4 # conda-forge does not have it
