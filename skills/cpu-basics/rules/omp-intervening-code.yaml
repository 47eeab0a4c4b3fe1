targets: [cpu, cuda, hip]
on: openmp
severity:
  - when: site.problem == "intervening-call"
    level: error
  - when: site.problem == "intervening-code"
    level: warning
summary: nothing may stand between loops that `collapse` joins
message: >-
  {% if site.name %}`{{ site.name }}` cannot be called between collapsed loops{% else %}GCC 12 rejects a statement
  between collapsed loops{% endif %}
help: move it into the innermost loop, or drop `collapse`
prevents:
  - not enough for loops to collapse
proof: compile
bad:
  - |
    #include <omp.h>
    void run(int* x, int n) {
        #pragma omp parallel for collapse(2)
        for (int i = 0; i < n; ++i) {
            int id = omp_get_thread_num();
            for (int j = 0; j < n; ++j) x[i * n + j] = id;
        }
    }
  - |
    #include <omp.h>
    void run(int* x, int n) {
        #pragma omp parallel for collapse(2)
        for (int i = 0; i < n; ++i) {
            int row = 2 * i;
            for (int j = 0; j < n; ++j) x[i * n + j] = row;
        }
    }
good:
  - |
    #include <omp.h>
    void run(int* x, int n) {
        #pragma omp parallel for collapse(2)
        for (int i = 0; i < n; ++i) {
            for (int j = 0; j < n; ++j) x[i * n + j] = omp_get_thread_num();
        }
    }
