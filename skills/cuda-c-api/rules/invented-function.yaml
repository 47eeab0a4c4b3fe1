targets: [cuda]
on: call
severity: error
summary: CUDA has no `atomicMul`, `__sqrtf`, `__rsqrtf`, `__fmaxf`, `sigmoidf` or `clamp`
where: >-
  not site.defined and not site.opaque and (site.name in ["atomicMul", "atomicDiv", "atomicMaxf", "atomicMinf",
  "atomicAddf", "atomicMaxFloat", "atomicMinFloat", "__sqrtf", "__rsqrtf", "__fmaxf", "__fminf", "__fabsf",
  "__erff", "sigmoidf", "__sigmoidf", "clampf", "__syncthread"] or site.name == "clamp" and site.types[0] in
  ["float", "double", "int"])
message: "`{{ site.name }}` does not exist"
help: use `sqrtf`, `rsqrtf`, `fmaxf` and `fminf`, or define the function yourself
prevents:
  - identifier "__sqrtf" is undefined
proof: compile
bad:
  - |
    __global__ void kernel(float* x) {
        x[0] = __sqrtf(x[1]);
    }
  - |
    __global__ void kernel(float* x) {
        x[0] = clamp(x[1], 0.0f, 1.0f);
    }
good:
  - |
    __device__ float sigmoidf(float x) { return 1.0f / (1.0f + __expf(-x)); }
    __global__ void kernel(float* x) {
        x[0] = sigmoidf(sqrtf(x[1]));
    }
