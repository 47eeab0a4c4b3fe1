__global__ void kernel(long* total) {
#ifdef USE_ROCM
    atomicAdd(total, 1);
#else
    atomicAdd((unsigned long long*)total, 1);
#endif
}
