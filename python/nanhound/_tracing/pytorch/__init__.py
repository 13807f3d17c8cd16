"""Records a PyTorch program."""
