"""Training data: surveyed once, then drawn on as frames or as labelled segments."""
