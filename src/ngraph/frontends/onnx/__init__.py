"""Models from ONNX."""
