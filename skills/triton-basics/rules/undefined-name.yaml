targets: [triton, ascend]
on: undefined-name
severity: error
summary: a name is bound on every run-time path before it is read
where: site.problem != "loop-target"
message: >-
  `{{ site.name }}` is {{ {"never": "not defined", "branch": "bound in only one run-time branch", "loop": "bound only
  inside a run-time loop"}[site.problem] }}
help: make it a parameter, or give it a value before the branch or loop
prevents:
  - NameError('y is not defined')
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x * scale)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if n > 8:
            y = x * 2
        tl.store(x_ptr + lanes, y)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        for i in range(n):
            y = x * 2
        tl.store(x_ptr + lanes, y)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if n > 8:
            y = x * 2
        else:
            y = x
        tl.store(x_ptr + lanes, y)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        for i in tl.static_range(2):
            y = x * 2
        tl.store(x_ptr + lanes, y)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, DOUBLE: tl.constexpr = True):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if DOUBLE:
            y = x * 2
        tl.store(x_ptr + lanes, y)
  - target: triton@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          tl.store(x_ptr + lanes, FORMULA)

      kernel._unsafe_update_src(kernel.src.replace("FORMULA", "1.0"))
