targets: [cpu, cuda, hip]
on: openmp
severity: error
summary: a scalar that a parallel loop accumulates needs a `reduction` clause
where: >-
  site.problem == "reduction" and site.uses | select("in", ["omp_set_lock", "omp_set_nest_lock",
  "pthread_mutex_lock", ".lock", "std::lock_guard", "std::scoped_lock", "std::unique_lock"]) | list == []
message: every thread updates `{{ site.name }}` at once, so updates are lost
help: "add a clause such as `reduction(+ : sum)` or `reduction(max : best)`"
proof: run
bad:
  - |
    float run(const float* x, int n) {
        float sum = 0.0f;
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) sum += x[i];
        return sum;
    }
good:
  - |
    float run(const float* x, int n) {
        float sum = 0.0f;
        #pragma omp parallel for \
            reduction(+ : sum)
        for (int i = 0; i < n; ++i) sum += x[i];
        return sum;
    }
  - |
    float run(const float* x, int n) {
        float sum = 0.0f;
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) {
            #pragma omp atomic
            sum += x[i];
        }
        return sum;
    }
