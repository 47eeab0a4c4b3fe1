"""Right, and written as models write: it asks about its device, is tuned, and imports libdevice without using it."""

import torch
import torch.nn as nn
import triton
import triton.language as tl
from triton.language.extra import libdevice  # noqa: F401

DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.autotune(configs=[triton.Config({"BLOCK": 4096}), triton.Config({"BLOCK": 256})], key=["cols"])
@triton.jit
def relu_rows(x_ptr, y_ptr, rows, cols, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    row = (tl.program_id(1) * ROWS + tl.arange(0, ROWS))[:, None].to(tl.int64)
    i = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[None, :]
    mask = (row < rows) & (i < cols)
    tl.store(y_ptr + row * cols + i, tl.maximum(tl.load(x_ptr + row * cols + i, mask), 0.0), mask)


class ModelNew(nn.Module):
    def forward(self, x):
        assert torch.cuda.is_available() and x.is_cuda and x.device.type == "cuda"
        rows, cols = x.shape
        y = torch.empty(rows, cols, device=DEVICE)
        relu_rows[lambda meta: (triton.cdiv(cols, meta["BLOCK"]), triton.cdiv(rows, 8))](x, y, rows, cols, ROWS=8)
        return y
