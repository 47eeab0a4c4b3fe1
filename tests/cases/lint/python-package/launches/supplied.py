import torch

from ops import sized_fill, tuned_fill

sized_fill[(1,)](torch.empty(64), BLOCK=64)
tuned_fill[(1,)](torch.empty(64), 64)
