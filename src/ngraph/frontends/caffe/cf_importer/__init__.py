"""The Caffe importer."""
