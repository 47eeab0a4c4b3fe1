targets: [cuda, hip, cpu]
on: call
severity:
  - when: site.name == "AT_CHECK"
    level: error
  - when: site.name in ["CHECK_INPUT", "CHECK_CUDA", "CHECK_CONTIGUOUS"] and not site.opaque
    level: error
  - when: site.name is startingwith "AT_DISPATCH_" and site.arguments[0] | replace(" ", "") is endingwith ".type()"
    level: error
summary: torch has no `AT_CHECK` or `CHECK_INPUT`, and `AT_DISPATCH_*` takes `x.scalar_type()`
where: site.torch and not site.defined
message: >-
  {% if site.name is startingwith "AT_DISPATCH_" %}`{{ site.name }}` no longer accepts `.type()`{% else %}torch does
  not define `{{ site.name }}`{% endif %}
help: use `TORCH_CHECK` and `.scalar_type()`
fix: '{{ "TORCH_CHECK" if site.text == "AT_CHECK" else "" }}'
prevents:
  - "'AT_CHECK' was not declared in this scope"
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(torch::Tensor x) {
        AT_CHECK(x.is_contiguous(), "x must be contiguous");
    }
    """
    ext = load_inline("ext", cpp, functions=["run"])
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(torch::Tensor x) {
        AT_DISPATCH_FLOATING_TYPES(x.type(), "run", [&] { *x.data_ptr<scalar_t>() = 0; });
    }
    """
    ext = load_inline("ext", cpp, functions=["run"])
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(torch::Tensor x) {
        AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "run", [&] { *x.data_ptr<scalar_t>() = 0; });
    }
    """
    ext = load_inline("ext", cpp, functions=["run"])
