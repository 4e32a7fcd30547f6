"""What is inferred about fitted groups: their number, who joins them, and what follows."""
