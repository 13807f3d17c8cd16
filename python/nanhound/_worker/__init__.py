"""The Python side of the backends numpy, torch, tensorflow and python:FILE."""
