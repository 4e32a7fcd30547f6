"""The search for each kind of rule."""
