"""Models from CNTK."""
