// A plain softmax, for `skills verify examples/softmax.cpp --problem reduce/softmax`.
#include <algorithm>
#include <cmath>
#include <cstdint>

extern "C" void kernel(const float* x, float* y, int64_t rows, int64_t cols) {
    for (int64_t row = 0; row < rows; ++row, x += cols, y += cols) {
        const float largest = *std::max_element(x, x + cols);
        double total = 0;
        for (int64_t i = 0; i < cols; ++i) total += y[i] = std::exp(x[i] - largest);
        for (int64_t i = 0; i < cols; ++i) y[i] /= total;
    }
}
