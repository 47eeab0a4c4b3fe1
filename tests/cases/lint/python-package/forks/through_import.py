import torch

import triton
import triton.language as tl

from shim import acme


@triton.jit
def wait(out_ptr):
    tl.cluster_wait(acme.rank())
    tl.store(out_ptr, 1.0)


wait[(1,)](torch.empty(1), num_clusters=2)
