"""Scikit-learn estimators and the predictors they fit. Nothing here touches a file."""
