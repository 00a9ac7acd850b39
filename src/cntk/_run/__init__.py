"""Running CNTK graphs: feeds in, compiled programs, results out."""
