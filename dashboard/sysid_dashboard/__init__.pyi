from . import figures as figures
from .runtime.session import extension as extension
from .shell import app as app
