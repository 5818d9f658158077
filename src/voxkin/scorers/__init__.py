"""From summaries of recordings to the scores of listed pairs."""
