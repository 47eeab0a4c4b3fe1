targets: [triton]
on: unsupported-syntax
severity: error
summary: no `break` or `continue` in a kernel
where: site.construct in ["break", "continue"]
message: "`{{ site.construct }}` does not compile in a kernel"
help: compute the loop bound first, mask the work, or carry a flag in the condition of a `while`
prevents:
  - "unsupported AST node type: Break"
  - "unsupported AST node type: Continue"
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(n):
            if i > 8:
                break
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        for i in tl.static_range(4):
            if i == 2:
                continue
            tl.store(x_ptr + i, 1.0)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(tl.minimum(n, 9)):
            tl.store(x_ptr + i, 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr, 1.0)

    for size in (64, 128):
        if size > 64:
            break
