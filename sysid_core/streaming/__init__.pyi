from .canceller import EchoCanceller as EchoCanceller
from .tracker import Tracker as Tracker
