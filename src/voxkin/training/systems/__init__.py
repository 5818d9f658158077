"""One short recipe for each system."""
