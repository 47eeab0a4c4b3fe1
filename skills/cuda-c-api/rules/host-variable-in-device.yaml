targets: [cuda]
on: wrong-side
severity: error
summary: device code cannot read a host global, unless it is a constant scalar
where: site.problem == "host-variable"
message: "`{{ site.name }}` is a host variable, and this is device code"
help: pass it as an argument, or declare it `__constant__`
prevents:
  - identifier "scale" is undefined in device code
proof: compile
bad:
  - |
    float scale = 2.0f;
    __global__ void kernel(float* x) {
        x[0] *= scale;
    }
  - |
    const float weights[2] = {1.0f, 2.0f};
    __global__ void kernel(float* x) {
        x[0] *= weights[threadIdx.x];
    }
good:
  - |
    const int count = 2;
    __constant__ float weights[count] = {1.0f, 2.0f};
    __global__ void kernel(float* x) {
        x[count] *= weights[threadIdx.x];
    }
