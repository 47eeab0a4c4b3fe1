targets: [triton, ascend]
on: pointer-arithmetic
severity: error
summary: only integers are added to a pointer, and only pointers are loaded from
message: >-
  {{ {"float-offset": "a float is added to a pointer", "two-pointers": "two pointers cannot be added or subtracted",
  "scaled": "a pointer takes no operator but `+` and `-`", "not-a-pointer": "this is a number, and not a
  pointer"}[site.problem] }}
help: write `ptr + offsets`, with `//` for `/` in the offsets, and cast loaded indices to an integer type
prevents:
  - invalid operands of type pointer<fp32> and triton.language.float32
  - Unsupported ptr type
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes / 2, 1.0)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr * 4 + lanes, 1.0)

    kernel[(1,)](torch.empty(64))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(lanes))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes // 2))
