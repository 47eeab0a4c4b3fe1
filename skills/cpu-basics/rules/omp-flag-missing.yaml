targets: [cpu]
on: parallel-region
severity: warning
summary: OpenMP and `at::parallel_for` need `-fopenmp`, which `load_inline` does not add
where: '"openmp" not in (site.flags | replace("-fopenmp-simd", "") if site.threaded else site.flags)'
message: without `-fopenmp`, {{ "this runs on one thread" if site.threaded else "this directive is ignored" }}
help: pass `extra_cflags=["-fopenmp"]` and `extra_ldflags=["-fopenmp"]`
proof: guidance
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(float* x, int n) {
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) x[i] = 0.0f;
    }
    """
    ext = load_inline("ext", cpp, no_implicit_headers=True, is_python_module=False)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(float* x, int n) {
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) x[i] = 0.0f;
    }
    """
    ext = load_inline("ext", cpp, extra_cflags=["-fopenmp"], no_implicit_headers=True, is_python_module=False)
  - |
    void run(float* x, int n) {
        #pragma omp parallel for
        for (int i = 0; i < n; ++i) x[i] = 0.0f;
    }
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    void run(float* x, int n) {
        #pragma omp simd
        for (int i = 0; i < n; ++i) x[i] = 0.0f;
    }
    """
    ext = load_inline("ext", cpp, extra_cflags=["-fopenmp-simd"], no_implicit_headers=True, is_python_module=False)
