"""From audio to voiceprints, from voiceprints to scores, and from scores to decisions."""
