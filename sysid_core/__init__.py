"""Supervised acoustic system identification. The public names are listed in `__init__.pyi`."""

import lazy_loader

# On first use, so that `sysid --help` need not wait for SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
