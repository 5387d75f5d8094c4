from .posterior import Posterior as Posterior
from .posterior import Prior as Prior
from .subspace import SubspaceFit as SubspaceFit
