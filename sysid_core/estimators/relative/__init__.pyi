from .hearing import Hearing as Hearing
from .methods import RELATIVE_METHODS as RELATIVE_METHODS
from .methods import RelativeMethod as RelativeMethod
from .result import Relative as Relative
from .steering import RelativeOptions as RelativeOptions
from .steering import Steering as Steering
