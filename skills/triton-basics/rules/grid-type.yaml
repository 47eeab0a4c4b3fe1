targets: [triton, ascend]
on: grid-type
severity: error
summary: a grid is a tuple of integers
message: '{{ "the grid is a number, and not a tuple" if site.problem == "number" else "the grid holds a float" }}'
help: write `(triton.cdiv(n, BLOCK),)`, with its comma
prevents:
  - object of type 'int' has no len()
  - "'float' object cannot be interpreted as an integer"
proof: launch
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(triton.cdiv(1000, 64))](torch.empty(1000), 1000, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(1000 / 64,)](torch.empty(1000), 1000, BLOCK=64)
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[(triton.cdiv(1000, 64),)](torch.empty(1000), 1000, BLOCK=64)
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](torch.empty(1000), 1000, BLOCK=64)
