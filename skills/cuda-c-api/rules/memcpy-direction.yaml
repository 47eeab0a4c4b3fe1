targets: [cuda, hip]
on: memory-call
severity: error
summary: "the kind of a `cudaMemcpy` must match its pointers: destination first"
where: site.problem == "direction"
message: the pointers' allocations make this copy `{{ site.expected }}`, not `{{ site.text }}`
help: "the destination comes first: swap the pointers, or change the kind"
proof: guidance
bad:
  - |
    void run(float* host, int n) {
        float* x;
        cudaMalloc(&x, n * sizeof(float));
        cudaMemcpy(x, host, n * sizeof(float), cudaMemcpyDeviceToHost);
    }
good:
  - |
    void run(float* host, int n) {
        float* x;
        cudaMalloc(&x, n * sizeof(float));
        cudaMemcpy(x, host, n * sizeof(float), cudaMemcpyHostToDevice);
        cudaMemcpy(host, x, n * sizeof(float), cudaMemcpyDefault);
    }
