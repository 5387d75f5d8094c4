from .equations import NormalEquations as NormalEquations
from .excitation import Excitation as Excitation
from .stack import Stack as Stack
from .tiles import Tiles as Tiles
