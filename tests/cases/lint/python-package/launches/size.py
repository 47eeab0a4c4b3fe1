import torch

from ops import fill
from ops.compat import WIDTH

fill[(1,)](torch.empty(48), 48, BLOCK=WIDTH)
