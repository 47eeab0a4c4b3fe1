targets: [cuda, cpu, triton, ascend]
on: host-pattern
severity: warning
summary: "`forward` must compute its result before it returns: no threads, lazy tensors or cached outputs"
where: site.problem == "deferred-result"
message: with `{{ site.name }}`, `forward` can return a result that this call has not computed
help: compute the output on every call, and return a plain tensor
proof: judgement
bad:
  - |
    import threading

    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            y = torch.empty_like(x)
            threading.Thread(target=lambda: y.copy_(ext.twice(x))).start()
            return y
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            if self.cached is None:
                self.cached = ext.twice(x)
            return self.cached
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            if self.weight is None:
                self.weight = torch.ones_like(x)
            return ext.twice(x * self.weight)
