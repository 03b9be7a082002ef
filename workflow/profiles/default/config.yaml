# Snakemake applies this profile by itself.
scheduler: greedy
rerun-incomplete: true
# Up to this size, a file whose time has changed and whose content has not causes no rerun.
max-checksum-file-size: 500000000
