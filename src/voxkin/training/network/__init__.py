"""Training our own speaker-embedding network. Nothing outside this package needs PyTorch."""
