"""The Python side of `nanhound verify`. One process records the reference and judges, and the
candidate runs in another, which only receives tensors and returns tensors."""
