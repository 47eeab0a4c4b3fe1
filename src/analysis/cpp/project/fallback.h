// What well-known libraries define, for when their headers are not in the project.
// Only the part of each definition that a check can use is kept.

#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...) kernel<<<grid, block, bytes, stream>>>(__VA_ARGS__)
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z

#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_LAUNCH_BOUNDS_1(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks)

#define CUTLASS_GLOBAL __global__
#define CUTLASS_DEVICE __device__
#define CUTLASS_HOST_DEVICE __host__ __device__
#define CUTLASS_PRAGMA_UNROLL
#define CUTLASS_PRAGMA_NO_UNROLL
#define CUTE_DEVICE __device__
#define CUTE_HOST_DEVICE __host__ __device__
#define CUTE_UNROLL
#define CUTE_NO_UNROLL

#define CK_TILE_DEVICE __device__
#define CK_TILE_HOST_DEVICE __host__ __device__
