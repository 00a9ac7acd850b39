"""Models from TensorFlow."""
