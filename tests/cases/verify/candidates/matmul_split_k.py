import torch
import triton
import triton.language as tl
from torch import nn


@triton.jit
def partial_tiles(a_ptr, b_ptr, w_ptr, M, N, K, steps, TILE: tl.constexpr, BK: tl.constexpr):
    m = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    n = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    part = tl.program_id(2)
    acc = tl.zeros((TILE, TILE), tl.float32)
    for step in range(steps):
        k = (step * tl.num_programs(2) + part) * BK + tl.arange(0, BK)
        a = tl.load(a_ptr + m * K + k[None, :], (m < M) & (k[None, :] < K), 0.0)
        b = tl.load(b_ptr + k[:, None] * N + n, (k[:, None] < K) & (n < N), 0.0)
        acc += tl.dot(a, b, input_precision="ieee")
    tl.store(w_ptr + part * M * N + m * N + n, acc, (m < M) & (n < N))


@triton.jit
def add_parts(w_ptr, c_ptr, size, PARTS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    w = tl.load(w_ptr + tl.arange(0, PARTS)[:, None] * size + i[None, :], i[None, :] < size, 0.0)
    tl.store(c_ptr + i, tl.sum(w, 0), i < size)


class ModelNew(nn.Module):
    def forward(self, a, b):
        a, b = a.contiguous(), b.contiguous()
        (M, K), N, parts = a.shape, b.shape[1], 4
        work = torch.empty((parts, M, N), dtype=torch.float32, device=a.device)
        c = torch.empty((M, N), dtype=a.dtype, device=a.device)
        grid = (triton.cdiv(M, 32), triton.cdiv(N, 32), parts)
        partial_tiles[grid](a, b, work, M, N, K, triton.cdiv(K, parts * 128), TILE=32, BK=128)
        add_parts[(triton.cdiv(M * N, 1024),)](work, c, M * N, PARTS=parts, BLOCK=1024)
        return c
