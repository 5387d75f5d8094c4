"""`auto`: one Gaussian prior, from the wave field or from neighbours. See docs/auto.md."""
