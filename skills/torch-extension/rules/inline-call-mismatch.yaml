targets: [cuda, cpu]
on: extension-call
severity:
  - when: site.problem == "maybe-none"
    level: warning
  - level: error
summary: call an extension's function with every argument, by position, and no `None` for a `Tensor`
message: >-
  {% if site.problem == "count" %}`{{ site.name }}` takes {{ site.expected }} argument{{ "s" if site.expected != 1
  else "" }}, and this call passes {{ site.found }}{% elif site.problem == "keyword" %}the generated binding of `{{
  site.name }}` takes no keyword arguments{% elif "none" in site.problem %}this call {{ "passes" if site.problem ==
  "none" else "can pass" }} `None` where `{{ site.name }}` takes a `Tensor`{% else %}`{{ site.name }}` is not among
  the extension's `functions`{% endif %}
help: >-
  generated bindings have no names or defaults: pass every argument by position, and declare one that may be `None`
  as `std::optional<torch::Tensor>`
prevents:
  - incompatible function arguments
proof: guidance
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
    y = ext.twice(x, 2)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
    y = ext.twice(x=x)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
    y = ext.twice(None)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
    y = ext.twice(bias if has_bias else None)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
    y = ext.twice(x)
    z = ext.twice(*arguments)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "bool has(std::optional<torch::Tensor> x) { return x.has_value(); }"
    ext = load_inline("ext", cpp, functions=["has"])
    ext.has(None)
