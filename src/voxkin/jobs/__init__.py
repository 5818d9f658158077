"""Long runs over many recordings: training, calibrating, scoring and exporting."""
