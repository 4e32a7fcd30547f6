"""Learning models from rows. Start with `em/steps.py`."""
