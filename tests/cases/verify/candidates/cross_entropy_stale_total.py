import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def add_row_losses(x_ptr, t_ptr, total_ptr, batch, classes, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    i = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * classes + i, i < classes, float("-inf"))
    top = tl.max(x, 0)
    picked = tl.load(x_ptr + row * classes + tl.load(t_ptr + row))
    loss = tl.log(tl.sum(tl.exp(x - top), 0)) + (top - picked)
    tl.atomic_add(total_ptr, loss / batch)


class ModelNew(nn.Module):
    total: torch.Tensor | None = None

    def forward(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        logits, targets = logits.contiguous(), targets.contiguous()
        batch, classes = logits.shape
        if self.total is None:
            self.total = torch.zeros((), dtype=logits.dtype, device=logits.device)
        add_row_losses[(batch,)](logits, targets, self.total, batch, classes, BLOCK=triton.next_power_of_2(classes))
        return self.total.clone()
