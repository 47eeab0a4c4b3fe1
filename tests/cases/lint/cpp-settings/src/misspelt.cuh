#include <other/library.h>
__global__ void kernel(float* x) {
    int lane = threadIdx.x;
    x[lnae] = from_includer;
}
