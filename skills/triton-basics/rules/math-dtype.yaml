targets: [triton, ascend]
on: math-type
severity:
  - when: site.dtype in ["fp16", "bf16"] or site.callee == "ceil"
    versions: [ascend@3.2]
    level: off
  - when: site.dtype == "fp16" and site.callee in ["exp", "sigmoid"]
    versions: [ascend]
    level: off
  - level: error
summary: math functions take fp32, not integers, and on most compilers not fp16 or bf16
where: site.callee not in ["cumsum", "cumprod"] and site.callee is not startingwith("atomic_")
message: "`tl.{{ site.callee }}` does not take `{{ site.dtype }}`"
help: cast the argument with `.to(tl.float32)`
prevents:
  - Expected dtype ['fp32', 'fp64'] but got fp16
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.sqrt(lanes))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.exp(x.to(tl.float16)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.sigmoid(x.to(tl.float16)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.exp(x.to(tl.bfloat16)))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.sqrt(x.to(tl.float16)))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.exp(x.to(tl.float32)))
  - target: ascend
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, tl.exp(x.to(tl.float16)))
  - target: ascend@3.2
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, tl.sqrt(x.to(tl.bfloat16)))
  - target: ascend@3.2
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, tl.ceil(x.to(tl.int32)))
