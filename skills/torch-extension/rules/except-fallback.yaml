targets: [cuda, cpu]
on: host-pattern
severity: warning
summary: do not catch a kernel's failure and carry on with torch
where: site.problem == "except-fallback"
message: this handler hides a failure to build or run the kernel
help: let the exception through
proof: judgement
bad:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            try:
                return ext.twice(x)
            except RuntimeError:
                return x + x
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            try:
                return ext.twice(x)
            except RuntimeError as error:
                raise ValueError(x.shape) from error
