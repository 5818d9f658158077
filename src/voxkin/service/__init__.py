"""The HTTP service: a thin, guarded layer over the store."""
