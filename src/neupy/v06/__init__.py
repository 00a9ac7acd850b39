"""NeuPy 0.6.5, the last release on Theano, in terms of the parts that serve 0.8."""
