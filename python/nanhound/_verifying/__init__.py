"""verify: runs a kernel beside its reference, on the arguments that are given and on others."""
