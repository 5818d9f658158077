"""Judging scores: metrics, intervals, fusion of score files, plots and reports."""
