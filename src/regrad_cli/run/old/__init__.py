"""Stand-ins for what Python and its libraries have dropped or changed."""
