import torch

import ops.kernels

ops.kernels.fill[(1,)](torch.empty(64), BLOCK=64)
