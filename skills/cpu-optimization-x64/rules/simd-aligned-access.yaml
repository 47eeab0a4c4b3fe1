targets: [cpu]
on: vector-access
severity:
  - when: site.offset != 0
    level: error
  - when: not site.checked
    level: advice
summary: use `loadu` and `storeu` unless the address is surely aligned
where: site.name is startingwith "_mm"
message: >-
  `{{ site.name }}` needs {{ site.alignment }}-byte alignment, and {% if site.has("offset") and site.offset %}this
  address is {{ site.offset }} bytes past it{% else %}nothing shows that this address has it{% endif %}
help: use the `loadu` or `storeu` form, which is as fast on aligned data
proof: run
bad:
  - |
    #include <immintrin.h>
    __m256 run() {
        alignas(32) float x[16] = {};
        return _mm256_load_ps(x + 1);
    }
  - |
    #include <immintrin.h>
    __m256 run(const float* x) {
        return _mm256_load_ps(x);
    }
good:
  - |
    #include <immintrin.h>
    __m256 run() {
        alignas(32) float x[16] = {};
        return _mm256_loadu_ps(x + 1);
    }
  - |
    #include <immintrin.h>
    __m256 run() {
        alignas(32) float x[16] = {};
        return _mm256_load_ps(x + 8);
    }
