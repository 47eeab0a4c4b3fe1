targets: [ascend]
on: unknown-name
severity: error
summary: "`extract_slice` and its like are in `tl` on 3.2, and in `extra.cann.extension` on 3.6"
where: >-
  site.last in ["get_element", "extract_slice", "insert_slice", "compile_hint", "parallel", "multibuffer"] or site.name
  is startingwith("tl.extra.cann")
message: >-
  `{{ site.name }}` is not in this version of Triton-Ascend{% if site.elsewhere %}, which has `{{ site.elsewhere }}`{%
  endif %}
help: >-
  on 3.6 write `from triton.language.extra.cann import extension`; on 3.2 use `tl.extract_slice` and
  `triton.language.extra.ascend.libdevice`
prevents:
  - module 'triton.language' has no attribute 'get_element'
  - No module named 'triton.language.extra.cann'
proof: compile
bad:
  - target: ascend@3.6
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr, tl.get_element(x, (0,)))
  - target: ascend@3.2
    code: |
      import triton
      import triton.language as tl
      from triton.language.extra.cann import extension

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr, extension.get_element(x, (0,)))
good:
  - target: ascend@3.2
    code: |
      import triton
      import triton.language as tl

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr, tl.get_element(x, (0,)))
  - target: ascend@3.6
    code: |
      import triton
      import triton.language as tl
      from triton.language.extra.cann import extension

      @triton.jit
      def kernel(x_ptr):
          lanes = tl.arange(0, 64)
          x = tl.load(x_ptr + lanes)
          tl.store(x_ptr, extension.get_element(x, (0,)))
