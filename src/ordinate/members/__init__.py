"""Members: the models that are trained on each fold and blended."""
