targets: [triton, ascend]
on: plain-global
severity:
  # Triton 3.2 accepts an annotation in place of the wrapper.
  - when: site.annotated
    versions: [triton@3.2, ascend@3.2]
    level: off
  - level: error
summary: a global that a kernel reads is wrapped in `tl.constexpr(...)`
message: a kernel cannot read the global `{{ site.name }}`{{ ", even with its annotation" if site.annotated else "" }}
help: define it as `NAME = tl.constexpr(value)`, or pass it as an argument
prevents:
  - Cannot access global variable GAIN from within @jit'ed function
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    GAIN = 2.0

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * GAIN)
  - |
    import triton
    import triton.language as tl

    GAIN: tl.constexpr = 2.0

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * GAIN)
good:
  - |
    import triton
    import triton.language as tl

    GAIN = tl.constexpr(2.0)

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * GAIN)
  - target: triton@3.2
    code: |
      import triton
      import triton.language as tl

      GAIN: tl.constexpr = 2.0

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, x * GAIN)
