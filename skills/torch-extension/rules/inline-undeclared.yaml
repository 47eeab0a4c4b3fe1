targets: [cuda, cpu]
on: extension
severity: error
summary: "`cpp_sources` must declare every name in `functions`"
where: site.problem == "undeclared"
message: "`{{ site.name }}` is not declared in `cpp_sources`, where its binding is generated"
help: add its declaration to `cpp_sources`, even if `cuda_sources` defines it
prevents:
  - "'thrice' was not declared in this scope"
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["thrice"])
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])
