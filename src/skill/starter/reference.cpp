#include <cstdint>

// The answer, as plainly as it can be written. The judge defines `real`.
extern "C" void reference(const real* x, real* y, int64_t n) {
    for (int64_t i = 0; i < n; ++i) y[i] = 2 * x[i];
}
