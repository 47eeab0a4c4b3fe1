targets: [cuda, hip]
on: subscript
severity: error
summary: host code cannot read or write through a device pointer
where: site.memory == "device" and site.accessed and not site.device
message: "`{{ site.base }}` points to device memory, and host code indexes it"
help: copy with `cudaMemcpy` or `.cpu()`, or do the work in a kernel
proof: guidance
bad:
  - |
    void run() {
        float* x;
        cudaMalloc(&x, 4 * sizeof(float));
        x[0] = 1.0f;
    }
good:
  - |
    void run() {
        float *x, *y;
        cudaMalloc(&x, 4 * sizeof(float));
        cudaMallocManaged(&y, 4 * sizeof(float));
        y[0] = 1.0f;
        cudaMemset(&x[1], 0, sizeof(float));
    }
