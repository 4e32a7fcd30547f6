"""Choosing the size of a mixture: on held-out rows, or by BIC."""
