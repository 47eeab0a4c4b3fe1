targets: [triton, ascend]
on: call-signature
severity:
  # `removed-block-pointer` reports these.
  - when: site.name in ["boundary_check", "padding_option"] and site.problem == "unknown"
    versions: [triton>=3.9]
    level: off
  # A fork, or a version that the code is kept for, may have other parameters. Torch's names are mistakes anywhere.
  - when: site.has("fork") and (site.fork or site.guarded) and site.problem in ["unknown", "surplus"] and not site.suggestion
    level: advice
  # Gluon's parameters change with each release, and we know only some of the releases.
  - when: site.has("gluon") and site.gluon and not site.suggestion and variant is not startingwith("3.")
    level: warning
  - level: error
summary: "a call matches the function's parameters: `axis=` and `keep_dims=`, not `dim=` and `keepdim=`"
message: >-
  `{{ site.callee }}` {% if site.problem == "unknown" %}has no parameter `{{ site.name }}`{% if site.suggestion %}; did
  you mean `{{ site.suggestion }}`?{% endif %}{% elif site.problem == "missing" %}needs the argument `{{ site.name }}`{%
  elif site.problem == "repeated" %}is given `{{ site.name }}` twice{% else %}is given too many arguments{% endif %}
help: >-
  use Triton's parameters, not torch's: `tl.sum(x, axis=0, keep_dims=True)`, `tl.arange(0, N)`, `tl.zeros(shape, dtype)`
fix: >-
  {% if site.name ~ ">" ~ site.suggestion in ["dim>axis", "axis>dim", "keepdim>keep_dims", "keepdims>keep_dims"] %}{{
  site.suggestion }}{% endif %}
prevents:
  - got an unexpected keyword argument 'dim'
  - missing 1 required positional argument
proof: compile
bad:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / tl.sum(x, dim=0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x - tl.max(x, axis=0, keepdims=True))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        tl.store(x_ptr + tl.arange(64), 1.0)
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def double(v):
        return v * 2

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, double(x, x))
good:
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, x / tl.sum(x, axis=0))
  - |
    import triton
    import triton.language as tl

    @triton.jit
    def kernel(x_ptr, n):
        lanes = tl.arange(0, 64)
        tl.store(x_ptr + lanes, tl.load(x_ptr + lanes, lanes < n, 0.0))
