targets: [cpu]
on: simd-tail
severity: warning
summary: a vector loop runs while `i + width <= n`, and a scalar loop does the rest
message: the last step runs past the end unless `{{ site.bound }}` is a multiple of {{ site.width }}
help: loop while `i + width <= n`, then finish with a scalar loop
proof: run
bad:
  - |
    #include <immintrin.h>
    void run(float* x, int n) {
        int i = 0;
        for (; i < n; i += 8) _mm256_storeu_ps(x + i, _mm256_setzero_ps());
    }
good:
  - |
    #include <immintrin.h>
    void run(float* x, int n) {
        int i = 0;
        for (; i + 8 <= n; i += 8) _mm256_storeu_ps(x + i, _mm256_setzero_ps());
        for (; i < n; ++i) x[i] = 0.0f;
    }
