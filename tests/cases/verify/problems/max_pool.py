import torch
from torch import nn


class Model(nn.Module):
    """Max pooling along the last dimension: window 3, stride 2, padding 1."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.max_pool1d(x, kernel_size=3, stride=2, padding=1)


batch = 4
channels = 8
length = 101


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch, channels, length)]


def get_init_inputs() -> list[int]:
    return []
