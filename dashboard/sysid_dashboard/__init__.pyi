from . import figures as figures
from .shell import app as app
from .widgets.extension import extension as extension
