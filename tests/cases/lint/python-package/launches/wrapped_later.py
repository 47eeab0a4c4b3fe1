import torch

import triton

from ops import fill

sized = triton.heuristics({"BLOCK": lambda arguments: 64})(fill)
sized[(1,)](torch.empty(64), 64)
sized[(1,)](torch.empty(64))
