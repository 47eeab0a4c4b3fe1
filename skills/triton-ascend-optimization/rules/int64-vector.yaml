targets: [ascend]
on: integer-vector
severity: advice
summary: keep block arithmetic out of int64
message: "`{{ site.operator }}` on a block of int64 falls back to scalar code"
help: keep offsets in int32, and add an int64 scalar to the base pointer
proof: guidance
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes.to(tl.int64) * 2, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + tl.program_id(0).to(tl.int64) * n + lanes, 1.0)
