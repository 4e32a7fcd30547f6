"""What surrounds every fit: reading the table, progress and warnings, and checkpoints."""
