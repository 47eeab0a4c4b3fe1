import torch
from torch import nn


class Model(nn.Module):
    """RMSNorm over the last dimension in bf16, with a learned scale."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.norm = nn.RMSNorm(features, eps=1e-5, dtype=torch.bfloat16)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(x)


rows = 8
features = 2048


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(rows, features, dtype=torch.bfloat16)]


def get_init_inputs() -> list[int]:
    return [features]
