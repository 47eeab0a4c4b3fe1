targets: [cpu, cuda, hip]
on: call
severity: error
summary: the `omp_*` functions need `<omp.h>`
where: >-
  site.name is startingwith "omp_" and not site.defined and not site.opaque and "omp.h" not in site.includes and not
  (site.torch and (not site.has("flags") or "openmp" in site.flags))
message: "`{{ site.name }}` is not declared without `<omp.h>`"
help: include `<omp.h>`
fix:
  include: omp.h
prevents:
  - "'omp_get_max_threads' was not declared in this scope"
proof: compile
bad:
  - |
    int run() {
        return omp_get_max_threads();
    }
good:
  - |
    #include <omp.h>
    int run() {
        return omp_get_max_threads();
    }
