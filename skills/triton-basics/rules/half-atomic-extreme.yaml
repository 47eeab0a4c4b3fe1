targets: [triton, ascend]
on: math-type
severity: error
versions: [ascend>=3.6]
summary: no `tl.atomic_max` or `tl.atomic_min` on fp16 or bf16
where: site.callee in ["atomic_max", "atomic_min"]
message: "`tl.{{ site.callee }}` does not take `{{ site.dtype }}`"
help: keep the result in an fp32 tensor, and convert it afterwards
prevents:
  - operator 'atomic_max' does not support dtype 'float16'
  - atomic_max does not support fp16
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
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr):
        lanes = tl.arange(0, 64)
        tl.atomic_min(x_ptr + lanes, tl.load(y_ptr + lanes))

    x = torch.empty(64, dtype=torch.bfloat16)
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
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr):
        lanes = tl.arange(0, 64)
        tl.atomic_add(x_ptr + lanes, tl.load(y_ptr + lanes))

    x = torch.empty(64, dtype=torch.float16)
    kernel[(1,)](x, torch.empty_like(x))
