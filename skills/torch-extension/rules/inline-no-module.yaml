targets: [cuda, cpu]
on: extension
severity: error
summary: "`load_inline` needs `functions=` or a `PYBIND11_MODULE`"
where: site.problem == "no-module"
message: the extension has neither `functions=` nor a `PYBIND11_MODULE`, so it cannot be imported
help: list the functions to bind in `functions=[...]`
prevents:
  - dynamic module does not define module export function
proof: guidance
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, is_python_module=False)
