"""Judges each module of a model against another form of that model."""
