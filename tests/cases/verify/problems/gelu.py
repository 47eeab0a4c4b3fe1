import torch
from torch import nn


class Model(nn.Module):
    """The exact GELU, element by element."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.gelu(x)


rows = 8
cols = 1000


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(rows, cols)]


def get_init_inputs() -> list[int]:
    return []
