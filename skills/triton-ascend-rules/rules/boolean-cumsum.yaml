targets: [ascend]
on: math-type
severity: warning
summary: cast a mask to `tl.int32` before `tl.cumsum`
where: site.callee == "cumsum" and site.dtype == "int1"
message: "`tl.cumsum` of booleans is reported to fail in the Ascend back end"
help: write `tl.cumsum(mask.to(tl.int32), axis=0)`
proof: judgement
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.cumsum(x > 0, axis=0))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.cumsum((x > 0).to(tl.int32), axis=0))
