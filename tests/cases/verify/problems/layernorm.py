import torch
from torch import nn


class Model(nn.Module):
    """LayerNorm over the last dimension, with a learned scale and shift."""

    def __init__(self, features):
        super().__init__()
        self.norm = nn.LayerNorm(features)

    def forward(self, x):
        return self.norm(x)


rows = 12
features = 1000


def get_inputs():
    return [torch.randn(rows, features)]


def get_init_inputs():
    return [features]
