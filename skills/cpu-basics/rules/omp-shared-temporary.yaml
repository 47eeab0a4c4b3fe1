targets: [cpu, cuda, hip]
on: openmp
severity: error
summary: declare inner counters and scratch variables inside the parallel loop
where: >-
  site.problem == "temporary" and site.uses | select("in", ["omp_set_lock", "omp_set_nest_lock",
  "pthread_mutex_lock", ".lock", "std::lock_guard", "std::scoped_lock", "std::unique_lock"]) | list == []
message: "`{{ site.name }}` is declared outside the parallel region, so the threads overwrite each other's value"
help: declare it inside the loop, or list it in `private(...)`
proof: run
bad:
  - |
    void run(float* x, int n) {
        int i, j;
        #pragma omp parallel for
        for (i = 0; i < n; ++i)
            for (j = 0; j < n; ++j) x[i * n + j] = 0.0f;
    }
good:
  - |
    void run(float* x, int n) {
        int i, j;
        #pragma omp parallel for private(j)
        for (i = 0; i < n; ++i)
            for (j = 0; j < n; ++j) x[i * n + j] = 0.0f;
    }
  - |
    void run(float* x, int n) {
        int i, j;
        #pragma omp parallel for collapse(2)
        for (i = 0; i < n; ++i)
            for (j = 0; j < n; ++j) x[i * n + j] = 0.0f;
    }
