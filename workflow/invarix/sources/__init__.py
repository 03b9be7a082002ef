"""From a dataset's settings to a `Dataset`: fetch, measure, design. kinds.py lists the sources."""
