"""Recordings, corpora, trials and scores, as the lists that people have describe them."""
