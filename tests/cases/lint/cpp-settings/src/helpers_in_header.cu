#include "app/reduce.cuh"
__global__ void kernel() {
    if (lane() == 0) settle();
}
