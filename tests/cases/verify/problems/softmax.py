import torch
from torch import nn


class Model(nn.Module):
    """Softmax over the last dimension of a matrix."""

    def forward(self, x):
        return torch.softmax(x, dim=1)


rows = 8
cols = 4096


def get_inputs():
    return [torch.rand(rows, cols)]


def get_init_inputs():
    return []
