"""RMA: from the cells of Affymetrix arrays to one log2 value per probe set."""
