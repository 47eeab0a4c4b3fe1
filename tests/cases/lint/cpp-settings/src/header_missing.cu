#include "generated.h"
__global__ void wipe(float* x, int n) {}
void run(float* x) { wipe<<<1, 32>>>(x); }
