"""The Chow-Liu step, and what it asks of a family of tables."""
