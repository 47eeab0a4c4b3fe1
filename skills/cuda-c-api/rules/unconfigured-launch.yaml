targets: [cuda, hip]
on: wrong-side
severity: error
summary: a `__global__` function is launched with `<<<grid, block>>>`, never called
where: site.problem == "kernel-without-launch"
message: "`{{ site.name }}` is a kernel, and this call has no launch configuration"
help: write `kernel<<<grid, block>>>(...)`, or make it a `__device__` function
prevents:
  - a __global__ function call must be configured
proof: compile
bad:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill(x, 1);
    }
good:
  - |
    __global__ void fill(float* x, int n) {}
    void run(float* x) {
        fill<<<1, 32>>>(x, 1);
    }
