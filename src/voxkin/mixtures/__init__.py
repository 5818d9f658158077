"""Codebooks and Gaussian mixtures: their statistics, training and adaptation."""
