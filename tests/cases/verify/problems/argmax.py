import torch
from torch import nn


class Model(nn.Module):
    """The index of the largest value in each row."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.argmax(x, dim=1)


rows = 128
cols = 2000


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(rows, cols)]


def get_init_inputs() -> list[int]:
    return []
