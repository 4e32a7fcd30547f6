"""Gaussian classifiers: the model, and how it is learned."""
