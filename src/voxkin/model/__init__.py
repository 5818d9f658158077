"""A trained model at work: voiceprints, comparisons, decisions and streams."""
