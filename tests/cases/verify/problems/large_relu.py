import torch
import torch.nn as nn


class Model(nn.Module):
    """ReLU, at a size that no interpreter could get through."""

    def forward(self, x):
        return torch.relu(x)


rows = 4096
cols = 393216


def get_inputs():
    return [torch.rand(rows, cols)]


def get_init_inputs():
    return []
