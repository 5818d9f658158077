"""Is this the same speaker?"""
