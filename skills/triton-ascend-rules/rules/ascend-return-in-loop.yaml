targets: [ascend]
on: unsupported-syntax
severity: error
summary: no `return` inside a run-time loop
where: site.construct == "return-in-loop"
message: "`return` inside a loop does not compile in an Ascend kernel"
help: compute the loop bound first, or mask the remaining rounds and carry the result out in a variable
prevents:
  - Cannot have `return` statements inside `while` or `for` statements
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(n):
            if i > 8:
                return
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
    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(n):
            tl.store(x_ptr + i, double(tl.load(x_ptr + i)))
