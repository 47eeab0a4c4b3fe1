targets: [cpu, cuda, hip]
on: openmp
severity: error
summary: a parallel loop has one plain bound and no `break` or `return`
where: site.problem in ["break", "condition"]
message: >-
  {% if site.problem == "break" %}`{{ site.name }}` cannot leave a parallel loop{% else %}the condition of a
  parallel loop must be one comparison{% endif %}
help: compute the bound first, and skip iterations with `continue`
prevents:
  - break statement used with OpenMP for loop
  - invalid controlling predicate
proof: compile
bad:
  - |
    void run(float* x, int n) {
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) {
            if (x[i] < 0.0f) break;
        }
    }
  - |
    void run(float* x, int n, int m) {
        #pragma omp parallel for
        for (int i = 0; i < n && i < m; ++i) x[i] = 0.0f;
    }
good:
  - |
    void run(float* x, int n) {
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) {
            if (x[i] < 0.0f) continue;
            for (int j = 0; j < n; ++j) if (x[j] < 0.0f) break;
        }
    }
