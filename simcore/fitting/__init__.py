"""Maximum likelihood for the choice models, on many data sets of one shape at once."""
