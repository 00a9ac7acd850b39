"""Training by gradient. Pickles name these modules, so each class stays in its own."""
