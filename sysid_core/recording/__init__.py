"""From two raw signals to a prepared recording, and the check of a result against it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
