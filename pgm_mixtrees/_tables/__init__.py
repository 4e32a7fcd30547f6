"""Tables of labels: reading them, and turning them into coded rows and back."""
