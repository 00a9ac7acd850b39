"""The CNTK importer."""
