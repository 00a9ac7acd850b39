"""The Caffe2 importer."""
