import torch
from torch import nn


class Model(nn.Module):
    """Running sums down the columns of a matrix."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.cumsum(x, dim=0)


rows = 600
cols = 6


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, cols)]


def get_init_inputs() -> list[int]:
    return []
