__global__ void kernel(float4* x) {
    __shared__ float4 tile[4096];
    float part[256 / warpSize];
    tile[threadIdx.x] = x[0] + x[1];
}
