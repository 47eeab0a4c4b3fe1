import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def conv_rows(x_ptr, w_ptr, b_ptr, y_ptr, c_in, c_out, length, BLOCK: tl.constexpr):
    sample, out = tl.program_id(0), tl.program_id(1)
    i = tl.program_id(2) * BLOCK + tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK,), tl.float32)
    for c in range(c_in):
        for tap in tl.static_range(3):
            j = i + tap - 1
            x = tl.load(x_ptr + (sample * c_in + c) * length + j, (j >= 0) & (j < length), 0.0)
            acc += x * tl.load(w_ptr + (out * c_in + c) * 3 + tap)
    tl.store(y_ptr + (sample * c_out + out) * length + i, acc + tl.load(b_ptr + out), i < length)


class ModelNew(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        conv = nn.Conv1d(in_channels, out_channels, kernel_size=3, padding=1)
        self.taps, self.offsets = conv.weight, conv.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.contiguous()
        (batch, c_in, length), c_out = x.shape, self.taps.shape[0]
        y = torch.empty((batch, c_out, length), dtype=x.dtype, device=x.device)
        grid = (batch, c_out, triton.cdiv(length, 128))
        conv_rows[grid](x, self.taps, self.offsets, y, c_in, c_out, length, BLOCK=128)
        return y
