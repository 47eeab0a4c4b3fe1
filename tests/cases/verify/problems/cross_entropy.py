import torch
from torch import nn


class Model(nn.Module):
    """The mean cross-entropy of logits against integer class labels."""

    def forward(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(logits, targets)


batch = 24
classes = 100


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(batch, classes), torch.randint(0, classes, (batch,))]


def get_init_inputs() -> list[int]:
    return []
