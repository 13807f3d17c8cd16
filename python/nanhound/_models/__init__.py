"""audit, compare and headroom: the checks of a whole PyTorch model."""
