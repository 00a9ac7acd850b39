"""The TensorFlow importer."""
