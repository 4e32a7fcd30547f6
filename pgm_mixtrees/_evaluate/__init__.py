"""Going back to the rows of a fitted model: the bootstrap, and scores on held-out rows."""
