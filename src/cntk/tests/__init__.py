"""The one helper of the original's test package that its tutorials import."""
