targets: [cuda, hip, cpu]
on: call
severity:
  - when: site.name is endingwith "_norm" and site.count < 9
    level: error
  - when: '"conv" in site.name and site.count > 4 and site.arguments[4] | replace(" ", "") in ["0", "{0,0}"]'
    level: error
summary: ATen's functions do not have the signatures of `torch.nn.functional`
where: >-
  site.name | replace("torch::", "at::") in ["at::batch_norm", "at::instance_norm", "at::conv1d", "at::conv2d",
  "at::conv3d"]
message: >-
  {% if "conv" in site.name %}a padding of `{{ site.arguments[4] }}` is ambiguous in `{{ site.name }}`: it is also a
  null string{% else %}`{{ site.name }}` takes 9 arguments, and this call passes {{ site.count }}{% endif %}
help: write a padding as `at::IntArrayRef{0, 0}`; give `batch_norm` all its arguments, down to `cudnn_enabled`
prevents:
  - too few arguments to function 'at::Tensor at::batch_norm(
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor run(torch::Tensor x) { return torch::conv2d(x, x, x, 1, 0); }"
    ext = load_inline("ext", cpp, functions=["run"])
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor run(torch::Tensor x) { return torch::conv2d(x, x, x, {1, 1}, {0, 0}); }"
    ext = load_inline("ext", cpp, functions=["run"])
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor run(torch::Tensor x) { return torch::batch_norm(x, x, x, x, x, true, 0.1, 1e-5); }"
    ext = load_inline("ext", cpp, functions=["run"])
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = "torch::Tensor run(torch::Tensor x) { return torch::batch_norm(torch::conv2d(x, x, x, 1, at::IntArrayRef{0, 0}), x, x, x, x, true, 0.1, 1e-5, true); }"
    ext = load_inline("ext", cpp, functions=["run"])
