targets: [cuda, cpu, triton]
on: host-pattern
severity: warning
summary: wait for a side stream before returning its result
where: site.problem == "side-stream"
message: the current stream never waits for the work under `{{ site.name }}`
help: call `torch.cuda.current_stream().wait_stream(side)` before returning
proof: guidance
bad:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            side = torch.cuda.Stream()
            with torch.cuda.stream(side):
                y = ext.twice(x)
            return y
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            side = torch.cuda.Stream()
            with torch.cuda.stream(side):
                y = ext.twice(x)
            torch.cuda.current_stream().wait_stream(side)
            return y
