"""From summaries of recordings to scores, normalised scores and likelihood ratios."""
