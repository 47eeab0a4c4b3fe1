targets: [cuda, cpu, triton, ascend]
on: host-pattern
severity: advice
summary: the kernel, not torch, should do the convolution or matrix product
where: >-
  site.problem == "torch-operator" and (site.layer in ["Linear", "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d",
  "ConvTranspose2d", "ConvTranspose3d"] or not site.layer and site.name | split(".") | last in ["matmul", "mm", "bmm",
  "einsum", "linear", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"])
message: "`{{ site.name }}` leaves the heavy work to torch"
help: compute it in the kernel, unless the task allows library calls
proof: judgement
bad:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            return ext.twice(torch.matmul(x, x))
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(4, 4)

        def forward(self, x):
            return ext.twice(self.linear(x))
good:
  - |
    import torch
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor twice(torch::Tensor x) { return x + x; }"
    ext = load_inline("ext", cpp, functions=["twice"])


    class ModelNew(torch.nn.Module):
        def forward(self, x):
            return ext.twice(x.reshape(-1))
