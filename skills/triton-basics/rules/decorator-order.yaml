targets: [triton, ascend]
on: autotune
severity: error
summary: "`@triton.jit` is the innermost decorator"
where: site.problem == "order"
message: "`@{{ site.name }}` is below `@triton.jit`"
help: put `@triton.jit` next to the `def`
prevents:
  - "'function' object has no attribute 'arg_names'"
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1,)](torch.empty(64), 64)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    @tl.math._add_math_1arg_docstr("double")
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * 2)
