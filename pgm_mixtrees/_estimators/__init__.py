"""The scikit-learn estimators: thin layers over the core."""
