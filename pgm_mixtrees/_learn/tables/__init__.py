"""Counts of pairs, and the families of tables that are fitted to them."""
