"""Assembly of one Dataset from the files that a config entry names."""
