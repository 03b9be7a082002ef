"""The classifiers that the papers compare with. Users import them by module."""
