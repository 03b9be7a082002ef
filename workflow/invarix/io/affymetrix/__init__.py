"""CEL files and chip layouts."""
