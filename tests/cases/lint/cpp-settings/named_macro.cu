__global__ void kernel() {
    if (threadIdx.x < 7) { WAIT_FOR_ALL; }
}
