"""Ways to build graphs: the neon layers, and importers for other libraries' models."""
