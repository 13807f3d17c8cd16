"""Judges each op of a running program."""
