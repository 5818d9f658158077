"""Enrolled speakers, kept in one SQLite file with the model that made their voiceprints."""
