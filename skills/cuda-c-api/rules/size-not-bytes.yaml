targets: [cuda, hip]
on: memory-call
severity:
  - when: site.counted
    level: warning
  - level: advice
summary: "`cudaMalloc`, `cudaMemcpy` and `cudaMemset` count bytes, not elements"
where: site.problem == "count"
message: "`{{ site.name }}` takes bytes, and this looks like a count of `{{ site.expected }}` elements"
help: multiply by `sizeof` the element type
proof: judgement
bad:
  - |
    void run(int n) {
        float* x;
        cudaMalloc(&x, n);
    }
  - |
    void run(const float* host, int n) {
        float* x;
        cudaMalloc(&x, n * sizeof(float));
        cudaMemcpy(x, host, n, cudaMemcpyHostToDevice);
    }
good:
  - |
    void run(int n, size_t bytes) {
        float* x;
        cudaMalloc(&x, n * sizeof(float));
        cudaMemset(x, 0, bytes);
        char* text;
        cudaMalloc(&text, n);
    }
