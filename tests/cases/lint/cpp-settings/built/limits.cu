#include <limits>
__global__ void kernel(float* x) { x[0] = std::numeric_limits<float>::max(); }
