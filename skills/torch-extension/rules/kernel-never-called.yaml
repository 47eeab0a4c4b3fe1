targets: [cuda, cpu]
on: extension
severity: warning
summary: the model must call the extension that it builds
where: site.problem == "never-called"
message: the extension is built, and nothing calls `{{ site.name }}`
help: call it from `forward`, or remove it
proof: judgement
bad:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            return x + x
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            return ext.twice(x)
