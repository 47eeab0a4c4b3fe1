import torch
from torch import nn


class Model(nn.Module):
    """The natural logarithm of a positive input."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.log(x)


rows = 8
cols = 1000


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, cols) + 0.1]


def get_init_inputs() -> list[int]:
    return []
