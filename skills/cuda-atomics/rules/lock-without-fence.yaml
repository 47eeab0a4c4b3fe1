targets: [cuda, hip]
on: unfenced-unlock
severity: warning
summary: call `__threadfence()` before releasing a spin lock
message: "`{{ site.name }}` is released with no fence, so the next holder may not see the stores made under it"
help: put `__threadfence()` before the release, or use `cuda::atomic` with release order
proof: guidance
bad:
  - |
    __global__ void kernel(int* lock, volatile int* total) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *total = *total + 1;
        atomicExch(lock, 0);
    }
good:
  - |
    __global__ void kernel(int* lock, volatile int* total) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *total = *total + 1;
        __threadfence();
        atomicExch(lock, 0);
    }
  - |
    __global__ void kernel(int* cell) {
        int old = *cell, seen;
        do {
            seen = old;
            old = atomicCAS(cell, seen, 2 * seen);
        } while (old != seen);
    }
