"""Networks whose units compete for each sample."""
