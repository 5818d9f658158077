"""What is done with scores: fusion, calibration, metrics, plots and reports."""
