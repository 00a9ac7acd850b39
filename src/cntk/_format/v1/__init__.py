"""Version 1 model files, which BrainScript and NDL wrote."""
