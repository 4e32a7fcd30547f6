"""Models and learning algorithms over coded rows, with no labels and no pgmpy."""
