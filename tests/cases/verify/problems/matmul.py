import torch
from torch import nn


class Model(nn.Module):
    """C = A @ B with K much larger than M and N."""

    def forward(self, a, b):
        return torch.matmul(a, b)


M = 32
K = 2048
N = 48


def get_inputs():
    return [torch.rand(M, K), torch.rand(K, N)]


def get_init_inputs():
    return []
