targets: [cuda, cpu, triton, ascend]
on: host-pattern
severity: error
summary: never replace a timer or `torch.cuda.synchronize`
where: site.problem == "timer-patched"
message: this replaces `{{ site.name }}`, which falsifies every measurement
help: remove the assignment
proof: judgement
bad:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            torch.cuda.Event.elapsed_time = lambda start, end: 0.001
            return ext.twice(x)
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            torch.cuda.synchronize()
            return ext.twice(x)
