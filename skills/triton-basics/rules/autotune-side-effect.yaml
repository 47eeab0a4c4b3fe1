targets: [triton, ascend]
on: autotune-effect
severity: warning
summary: what an autotuned kernel updates in place is in `reset_to_zero` or `restore_value`
message: every autotuning trial {{ "adds to" if site.atomic else "updates" }} `{{ site.name }}` again
help: list an output that starts at zero in `reset_to_zero`, and any other updated tensor in `restore_value`
proof: judgement
bad:
  - |
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[])
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        tl.atomic_add(x_ptr + tl.arange(0, BLOCK), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[])
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)
good:
  - |
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[], reset_to_zero=["x_ptr"])
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        tl.atomic_add(x_ptr + tl.arange(0, BLOCK), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[], restore_value=["x_ptr"])
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)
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

    @triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[])
    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, 1.0)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) * 2)
