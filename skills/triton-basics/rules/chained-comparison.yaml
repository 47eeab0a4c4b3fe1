targets: [triton, ascend]
on: unsupported-syntax
severity:
  - when: '"&" in site.text or "|" in site.text'
    versions: [triton>=3.9]
    level: warning
  - versions: [triton>=3.9]
    level: off
  - level: error
summary: no `a < b < c`, and no `a < b & c < d`
where: site.construct == "chained-comparison"
message: >-
  {{ "`&` and `|` bind tighter than comparisons, so this is a chained comparison" if "&" in site.text or "|" in
  site.text else "a chained comparison does not compile" }}
help: "parenthesise each comparison: `(a < b) & (b < c)`"
prevents:
  - simultaneous multiple comparison is not supported
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(0 < lanes < n, x, 0.0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where(lanes < n & lanes > 0, x, 0.0))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, tl.where((0 < lanes) & (lanes < n), x, 0.0))
