targets: [ascend]
on: cast
severity:
  # On 3.2 a cast to fp64 gets as far as the back end, which cannot run without a device.
  - when: site.text is endingwith("float64")
    versions: [ascend@3.2]
    level: warning
  - level: error
summary: no fp64 or fp8
# Only Atlas A2 and A3 have this limit; other chips were not measured.
where: limits.has("unified_buffer")
message: Atlas A2 and A3 chips have no `{{ site.dtype }}`
help: use fp32, fp16 or bf16, and convert on the host
prevents:
  - "[fp8, fp64] is unsupported on Ascend for now"
  - operator 'load' does not support dtype 'float64'
proof: compile
bad:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, mask=lanes < 60, other=0.0) * 2)

    kernel[(1,)](torch.empty(64, dtype=torch.float64))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(tl.float64) * 2)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(tl.float8e5).to(tl.float32))
good:
  - |
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, BLOCK: tl.constexpr):
        lanes = tl.arange(0, BLOCK)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes) + 1)

    kernel[(1,)](torch.empty(64, dtype=torch.bfloat16), BLOCK=64)
