from .findings import Finding as Finding
from .path import SignalPath as SignalPath
from .prepared import Prepared as Prepared
from .timing import Timing as Timing
