"""The convolution with a source as an operator, its normal equations, and their solvers."""
