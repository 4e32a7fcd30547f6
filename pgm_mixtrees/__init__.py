"""Chow-Liu trees, TAN and mixtures of trees as native pgmpy networks."""
