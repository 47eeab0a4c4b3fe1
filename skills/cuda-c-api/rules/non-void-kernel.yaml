targets: [cuda, hip]
on: kernel
severity: error
summary: a kernel returns `void`
where: >-
  site.returns in ["bool", "int", "unsigned", "long", "unsigned long", "float", "double", "torch::Tensor",
  "at::Tensor"]
message: the kernel `{{ site.name }}` returns `{{ site.returns }}`
help: return `void`, and store the result through a pointer
prevents:
  - a __global__ function must have a void return type
proof: compile
bad:
  - |
    __global__ float first(const float* x) { return x[0]; }
good:
  - |
    __global__ void first(const float* x, float* out) { *out = x[0]; }
