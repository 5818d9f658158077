"""From frames to one vector, and the fitted projections that follow."""
