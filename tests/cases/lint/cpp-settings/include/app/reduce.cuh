#pragma once
#include "app/reduce.cuh"
__device__ inline int lane() { return threadIdx.x % 32; }
__device__ inline void settle() { __syncthreads(); }
