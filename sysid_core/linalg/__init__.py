"""The convolution with a source as an operator, its normal equations, and their solvers."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
