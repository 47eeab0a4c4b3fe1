targets: [triton, ascend]
on: operand-type
severity: error
summary: no `//`, `&` or shifts on floats, and no bitcast to another width
where: site.operator not in ["**", "@"]
message: >-
  {% if site.operator == "bitcast" %}`{{ site.left }}` and `{{ site.right }}` differ in width, so one cannot be bitcast
  to the other{% else %}`{{ site.operator }}` takes integers, and has `{{ site.left }}` and `{{ site.right }}`{% endif
  %}
help: write `tl.floor(x / y)` for floats, parenthesise comparisons around `&`, and bitcast to a type of equal width
prevents:
  - unexpected type fp32
  - Cannot bitcast data-type of size 32 to data-type of size 16
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x // 2.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(tl.float32).to(tl.int16, bitcast=True))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, lanes // 2)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x.to(tl.float32).to(tl.int32, bitcast=True))
