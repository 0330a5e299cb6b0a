"""What the models that choose a response from features have in common."""
