"""Ratios in words, in steps of ten as is usual in forensic reports."""

import math

# The least ratio for each. Under the first, the evidence favours neither side.
SCALE = (
    (2, "weak"),
    (10, "moderate"),
    (100, "moderately strong"),
    (1000, "strong"),
    (10**4, "very strong"),
)


def strength(llr: float) -> str:
    """How strong the support is, for whichever side has it; empty if neither has."""
    return next((word for least, word in reversed(SCALE) if abs(llr) >= math.log(least)), "")


def times(llr: float, at_bound: bool) -> str:
    """Such as "at least 3,000 times"."""
    return "at least " * at_bound + f"{float(f'{math.exp(abs(llr)):.2g}'):,g} times"
