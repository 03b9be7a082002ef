"""Where files come from: downloads, GEO, TCGA and the catalogue."""
