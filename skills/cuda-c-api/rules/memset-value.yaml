targets: [cuda, hip]
on: memory-call
severity: warning
summary: "`cudaMemset` fills bytes, so it cannot set a float or an int to 1"
where: site.problem == "value"
message: "`{{ site.name }}` writes this value to every byte, not to every `{{ site.expected }}`"
help: fill with a kernel, or with `torch::full`
proof: guidance
bad:
  - |
    void run(float* x, int n) {
        cudaMemset(x, 1.0f, n * sizeof(float));
    }
good:
  - |
    void run(int* x, char* flags, int n) {
        cudaMemset(x, -1, n * sizeof(int));
        cudaMemset(x, 0xffffffff, n * sizeof(int));
        cudaMemset(flags, 1, n);
    }
