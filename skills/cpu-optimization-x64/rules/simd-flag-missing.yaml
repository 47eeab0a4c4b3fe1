targets: [cpu]
on: instruction-set
severity:
  - when: '"-march=" in site.flags and "-march=x86-64 " not in site.flags ~ " "'
    level: off
  - when: '"-mavx512" in site.flags'
    level: off
  - when: site.name == "avx512f"
    level: error
  - when: site.name == "avx" and ("-mavx" in site.flags or "-mfma" in site.flags)
    level: off
  - when: site.name == "avx2" and "-mavx2" in site.flags or site.name == "fma" and "-mfma" in site.flags
    level: off
  - level: error
summary: AVX and FMA intrinsics need a compiler flag, which `load_inline` does not add
where: site.has("flags")
message: "`{{ site.text }}` does not compile without `-m{{ site.name }}`"
help: pass `extra_cflags=["-march=native"]`, or mark the function `__attribute__((target("avx2,fma")))`
prevents:
  - >-
    inlining failed in call to 'always_inline' 'void _mm256_storeu_ps(float*, __m256)': target specific option
    mismatch
proof: compile
bad:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    #include <immintrin.h>
    void run(float* x) {
        _mm256_storeu_ps(x, _mm256_setzero_ps());
    }
    """
    ext = load_inline("ext", cpp, no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    #include <immintrin.h>
    void run(__m256* x) {
        x[0] = _mm256_fmadd_ps(x[0], x[1], x[2]);
    }
    """
    ext = load_inline("ext", cpp, extra_cflags=["-mavx2"], no_implicit_headers=True, is_python_module=False)
good:
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    #include <immintrin.h>
    void run(float* x) {
        _mm256_storeu_ps(x, _mm256_setzero_ps());
    }
    """
    ext = load_inline("ext", cpp, extra_cflags=["-mavx2"], no_implicit_headers=True, is_python_module=False)
  - |
    from torch.utils.cpp_extension import load_inline

    cpp = """
    #include <immintrin.h>
    __attribute__((target("avx2")))
    void run(float* x) {
        _mm256_storeu_ps(x, _mm256_setzero_ps());
    }
    """
    ext = load_inline("ext", cpp, no_implicit_headers=True, is_python_module=False)
  - |
    #include <immintrin.h>
    void run(float* x) {
        _mm256_storeu_ps(x, _mm256_setzero_ps());
    }
