targets: [triton, ascend]
on: unsupported-syntax
severity:
  - when: site.construct == "walrus"
    versions: [triton>=3.8]
    level: off
  - when: site.construct == "comprehension"
    versions: [triton>=3.6, ascend>=3.6]
    level: off
  - level: error
summary: no `try`, `raise`, `import`, `del`, `in`, dict, nested `def` or `a = b = c` in a kernel
where: >-
  site.construct not in ["break", "continue", "lambda", "return-in-loop", "item-assignment", "chained-comparison",
  "chained-boolean", "keyword-parameters"]
message: >-
  {{ {"dict": "a dict", "set": "a set", "generator": "a generator", "starred": "unpacking with `*`", "walrus": "`:=`",
  "comprehension": "a comprehension", "range-comprehension": "a comprehension over `range`", "multiple-assignment": "`a
  = b = c`"}[site.construct] | default("`" ~ site.construct ~ "`") }} does not compile in a kernel
help: move it to the host; check constants with `tl.static_assert`, and write `in` as comparisons
prevents:
  - "unsupported AST node type: Raise"
  - "unsupported AST node type: Try"
  - Simultaneous multiple assignment is not supported
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if n < 0:
            raise ValueError("empty")
        tl.store(x_ptr + lanes, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        try:
            x = x * 2
        except ValueError:
            pass
        tl.store(x_ptr + lanes, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        a = b = x
        tl.store(x_ptr + lanes, a + b)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if n in (1, 2):
            x = x * 2
        tl.store(x_ptr + lanes, x)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        parts = [x + i for i in range(2)]
        tl.store(x_ptr + lanes, parts[0])
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, (y := x * 2) + y)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, SUPPORTED: tl.constexpr = True):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        if not SUPPORTED:
            raise ValueError("unsupported")
        tl.store(x_ptr + lanes, x)
  - target: triton@3.8
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr + lanes, (y := x * 2) + y)
