"""Names, files and other small tools."""
