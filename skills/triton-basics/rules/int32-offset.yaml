targets: [triton]
on: offset-product
severity: advice
summary: cast a program id to int64 before multiplying it by a stride
message: this product is computed in 32 bits, and wraps for tensors past 2^31 elements
help: write `tl.program_id(0).to(tl.int64) * stride`
proof: judgement
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        tl.store(x_ptr + tl.program_id(0) * n, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        tl.store(x_ptr + tl.program_id(0).to(tl.int64) * n, 1.0)
