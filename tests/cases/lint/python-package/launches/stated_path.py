import torch

from tiles import fill

fill[(1,)](torch.empty(64), BLOCK=64)
