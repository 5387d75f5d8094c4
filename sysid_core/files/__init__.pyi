from .access import File as File
from .access import FileError as FileError
from .access import Question as Question
from .account import Account as Account
from .account import Matching as Matching
from .account import Skipped as Skipped
from .recordings import Signals as Signals
from .survey import Survey as Survey
