targets: [ascend]
on: foreign-library
severity: error
versions: [ascend@3.2]
summary: on 3.2, `libdevice` comes from `triton.language.extra.ascend`
where: not site.imported and site.name is startingwith("libdevice.")
message: the generic `{{ site.name }}` has no body on Ascend
help: write `from triton.language.extra.ascend import libdevice`
prevents:
  - cannot convert None of type
proof: compile
bad:
  - |
    import triton
    import triton.language as tl
    from triton.language.extra import libdevice

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, libdevice.tanh(x))
good:
  - |
    import triton
    import triton.language as tl
    from triton.language.extra.ascend import libdevice

    @triton.jit
    def kernel(x_ptr):
        lanes = tl.arange(0, 64)
        x = tl.load(x_ptr + lanes)
        tl.store(x_ptr + lanes, libdevice.tanh(x))
