targets: [triton, ascend]
on: memory-option
severity:
  - when: site.problem == "eviction_policy" and site.value in ["", "evict_first", "evict_last"]
    level: off
  - when: site.problem == "eviction_policy" and site.value == "evict_normal"
    versions: [triton>=3.9]
    level: off
  - when: site.problem == "cache_modifier" and site.operation == "load" and site.value in ["", ".ca", ".cg", ".cv"]
    level: off
  - when: site.problem == "cache_modifier" and site.operation != "load" and site.value in ["", ".wb", ".cg", ".cs", ".wt"]
    level: off
  - when: site.problem == "cache_modifier" and site.value == ".cs"
    versions: [triton>=3.8]
    level: off
  - level: error
summary: "`other=` comes with a mask, a mask is boolean, and cache options are ones that exist"
message: >-
  {% if site.problem == "other-without-mask" %}`other` is given with no mask{% elif site.problem == "integer-mask" %}the
  mask is `{{ site.value }}`, and must be boolean{% else %}`{{ site.value }}` is not a known `{{ site.problem }}`{%
  endif %}
help: pass a comparison as `mask=`; `eviction_policy` is `"evict_first"` or `"evict_last"`
prevents:
  - "`other` cannot be provided without `mask`"
  - Mask must have boolean scalar type
  - Eviction policy keep not supported
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, other=0.0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, 1.0, mask=lanes % 2)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, eviction_policy="keep"))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, lanes < n, other=0.0, eviction_policy="evict_last"))
  - target: triton@3.8
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, cache_modifier=".cs"))
