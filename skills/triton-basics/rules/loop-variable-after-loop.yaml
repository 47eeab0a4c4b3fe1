targets: [triton, ascend]
on: undefined-name
severity: warning
summary: a run-time loop's variable is not read after the loop
where: site.problem == "loop-target"
message: "`{{ site.name }}` has no defined value after its loop"
help: copy it to a variable that is bound before the loop
proof: judgement
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, y_ptr, n):
        for i in range(n):
            tl.store(x_ptr + i, 1.0)
        tl.store(y_ptr, i)
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(y_ptr, n):
        last = 0
        for i in range(n):
            last = i
        tl.store(y_ptr, last)
