from . import datasets as datasets
from .core.errors import ConvergenceError as ConvergenceError
from .core.errors import CvxmatchError as CvxmatchError
from .core.errors import InfeasibleError as InfeasibleError
from .core.errors import InputError as InputError
from .core.errors import OverlapError as OverlapError
