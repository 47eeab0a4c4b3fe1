targets: [ascend]
on: math-type
severity: error
versions: [ascend@3.6]
summary: no `tl.atomic_max` on fp16 on 3.6
where: site.callee == "atomic_max" and site.dtype == "fp16"
message: "`tl.atomic_max` does not take `fp16`"
help: keep the maximum in an fp32 tensor, and convert it afterwards
prevents:
  - operator 'atomic_max' does not support dtype 'float16'
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr):
        lanes = tl.arange(0, 64)
        tl.atomic_max(x_ptr + lanes, tl.load(y_ptr + lanes))

    x = torch.empty(64, dtype=torch.float16)
    kernel[(1,)](x, torch.empty_like(x))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr):
        lanes = tl.arange(0, 64)
        tl.atomic_max(x_ptr + lanes, tl.load(y_ptr + lanes))

    x = torch.empty(64, dtype=torch.float32)
    kernel[(1,)](x, torch.empty_like(x))
