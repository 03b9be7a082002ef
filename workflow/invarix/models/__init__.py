"""The models, from fitting to the model file and its predictions."""
