"""Networks that keep their training data and weigh it by distance."""
