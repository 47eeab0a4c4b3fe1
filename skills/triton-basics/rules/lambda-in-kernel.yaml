targets: [triton]
on: unsupported-syntax
severity: error
summary: no `lambda` in a kernel
where: site.construct == "lambda"
message: "`lambda` does not compile in a kernel"
help: write the expression in place, or make it a `@triton.jit` helper
prevents:
  - "unsupported AST node type: Lambda"
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        double = lambda v: v * 2
        tl.store(x_ptr + lanes, double(x))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, double(x))
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n, BLOCK: tl.constexpr):
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offsets, 1.0, mask=offsets < n)

    kernel[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](torch.empty(1000), 1000, BLOCK=64)
