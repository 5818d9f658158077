"""From audio to frames: voicing, cepstra, channel mapping and normalisation."""
