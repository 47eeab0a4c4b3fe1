targets: [cuda, hip, cpu]
on: undefined-name
severity:
  - when: site.complete
    level: error
  # A header that is missing, or a base class, could still have a name this close to a local one.
  - level: warning
summary: a kernel sees only its own parameters and the variables in scope
message: >-
  `{{ site.name }}` is not declared in this scope{% if site.similar %}; did you mean `{{ site.similar }}`?{% endif %}
help: pass it as a parameter, or declare it before the block that uses it
prevents:
  - identifier "n" is undefined
proof: compile
bad:
  - |
    __global__ void kernel(float* x) {
        if (threadIdx.x < n) x[threadIdx.x] = 0.0f;
    }
    void run(float* x, int n) {
        kernel<<<1, n>>>(x);
    }
  - |
    __global__ void kernel(float* x) {
        for (int c = 0; c < 3; ++c) x[c] = 0.0f;
        x[c] = 1.0f;
    }
good:
  - |
    #define DECLARE(name) int name = 0
    __global__ void kernel(float* x) {
        DECLARE(n);
        x[n] = 0.0f;
    }
    void run(float* x, int n) {
        kernel<<<1, n>>>(x);
    }
  - |
    #define MODULE(m) int run(int m)
    int twice(int m) { return 2 * m; }
    MODULE(m) { return twice(m); }
