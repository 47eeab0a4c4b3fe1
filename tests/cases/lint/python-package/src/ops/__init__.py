from . import compat
from .kernels import *
