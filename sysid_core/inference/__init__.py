"""What several methods share: fits within a subspace, and Gaussian priors with their posteriors."""
