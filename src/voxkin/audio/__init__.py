"""Decoding recordings to mono samples, and judging their channels and bandwidth."""
