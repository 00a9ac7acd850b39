"""Models from Caffe2."""
