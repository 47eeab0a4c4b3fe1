targets: [cuda, hip, cpu]
on: call
severity: advice
summary: the kernel, not ATen, should do the convolution or matrix product
where: >-
  site.inline and site.name | split("::") | first in ["torch", "at"] and site.name | split("::") | last in
  ["matmul", "mm", "bmm", "addmm", "einsum", "linear", "convolution", "conv1d", "conv2d", "conv3d",
  "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]
message: "`{{ site.name }}` leaves the heavy work to torch"
help: compute it in the kernel, unless the task allows library calls
proof: judgement
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor square(torch::Tensor x) { return torch::matmul(x, x); }"
    ext = load_inline("ext", cpp, functions=["square"])
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor blank(torch::Tensor x) { return torch::empty_like(x); }"
    ext = load_inline("ext", cpp, functions=["blank"])
