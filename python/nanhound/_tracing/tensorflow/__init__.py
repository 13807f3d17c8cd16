"""Records one call of a TensorFlow function."""
