"""Making a model: the training set, the steps that all systems share, and each one's recipe."""
