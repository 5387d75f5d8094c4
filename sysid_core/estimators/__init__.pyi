from .estimate import Estimate as Estimate
from .estimate import Options as Options
from .methods import METHODS as METHODS
from .methods import Method as Method
