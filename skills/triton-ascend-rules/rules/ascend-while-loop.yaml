targets: [ascend]
on: statement
severity: warning
summary: avoid `while`
where: site.kind == "while"
message: Ascend guidance forbids `while`, though the compiler accepts it
help: write `for` over a computed or maximum bound, with a mask or an `if` inside
proof: guidance
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        i = 0
        while i < n:
            tl.store(x_ptr + i, 1.0)
            i += 1
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        for i in range(tl.minimum(n, 9)):
            tl.store(x_ptr + i, 1.0)
