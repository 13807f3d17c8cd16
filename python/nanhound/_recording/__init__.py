"""Records what a reference function means, as a formula. Its own numbers are never used."""
