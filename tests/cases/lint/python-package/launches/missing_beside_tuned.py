import torch

from ops import tuned_fill

tuned_fill[(1,)](torch.empty(64))
