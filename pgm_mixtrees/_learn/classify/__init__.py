"""Learning classifiers: jointly, and then for the conditional likelihood."""
