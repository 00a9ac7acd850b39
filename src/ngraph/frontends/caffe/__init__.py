"""Models from Caffe."""
