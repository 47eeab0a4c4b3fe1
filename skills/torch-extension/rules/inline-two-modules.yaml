targets: [cuda, cpu]
on: extension
severity: error
summary: give `functions=` or write `PYBIND11_MODULE`, never both
where: site.problem == "two-modules"
message: "`functions=` generates a second `PYBIND11_MODULE`"
help: remove this module, or the `functions` argument
prevents:
  - redefinition of 'PyObject* PyInit_ext()'
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    torch::Tensor twice(torch::Tensor x) { return x + x; }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
    """
    ext = load_inline("ext", cpp, functions=["twice"])
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    torch::Tensor twice(torch::Tensor x) { return x + x; }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
    """
    ext = load_inline("ext", cpp)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
