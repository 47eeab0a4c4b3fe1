import torch
from torch import nn


class Model(nn.Module):
    """A one-dimensional convolution with three taps, padding and a bias."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.conv = nn.Conv1d(in_channels, out_channels, kernel_size=3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.conv(x)


batch = 2
in_channels = 3
out_channels = 4
length = 100


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(batch, in_channels, length)]


def get_init_inputs() -> list[int]:
    return [in_channels, out_channels]
