// Follows a kernel's source in one translation unit. It copies each step's image into the buffers, calls the kernel,
// and writes the buffers back. It knows no answers and judges nothing.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <utility>

namespace skills_driver {

constexpr int kMostArguments = 256;

[[noreturn]] void fail(const char* message) {
    fprintf(stderr, "%s\n", message);
    exit(3);
}

double milliseconds() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

template <class Result, class... Parameters>
constexpr int arity(Result (*)(Parameters...)) {
    return sizeof...(Parameters);
}

constexpr int kArity = arity(&SKILLS_ENTRY);
constexpr bool kTakesWorkspace = kArity == SKILLS_ARGUMENTS + 1;
static_assert(kArity == SKILLS_ARGUMENTS || kTakesWorkspace, "the function must be: " SKILLS_DECLARATION);

uint64_t arguments[kMostArguments];

template <class Result, class... Parameters, size_t... Index>
void call_with(Result (*function)(Parameters...), std::index_sequence<Index...>) {
    // Through a volatile pointer, the compiler can neither inline the call nor merge repeated ones.
    Result (*volatile opaque)(Parameters...) = function;
    opaque((Parameters)arguments[Index]...);
}

void call() { call_with(&SKILLS_ENTRY, std::make_index_sequence<kArity>{}); }

#ifdef __CUDACC__

void check(cudaError_t status) {
    if (status != cudaSuccess) fail(cudaGetErrorString(status));
}

char* allocate(size_t bytes) {
    char* memory;
    check(cudaMalloc(&memory, bytes));
    return memory;
}

void release(char* memory) { check(cudaFree(memory)); }

void transfer(FILE* file, char* memory, size_t bytes, bool is_reading) {
    constexpr size_t kPiece = 16 << 20;
    static char* piece = (char*)malloc(kPiece);
    for (size_t done = 0; done < bytes; done += kPiece) {
        const size_t length = bytes - done < kPiece ? bytes - done : kPiece;
        if (!is_reading) check(cudaMemcpy(piece, memory + done, length, cudaMemcpyDeviceToHost));
        if ((is_reading ? fread(piece, 1, length, file) : fwrite(piece, 1, length, file)) != length) fail("short image");
        if (is_reading) check(cudaMemcpy(memory + done, piece, length, cudaMemcpyHostToDevice));
    }
    check(cudaDeviceSynchronize());
}

// Work on another stream is not waited for, so it shows as an unwritten output.
void finish() {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(0));
}

constexpr size_t kFlushBytes = 256 << 20;

char* flush_buffer() {
    static char* buffer = allocate(2 * kFlushBytes);
    return buffer;
}

// Clearing a large buffer first empties the L2 cache, and lets the host get ahead of the device.
template <class Action>
double time_once(Action action) {
    static cudaEvent_t start, stop;
    if (!start) check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
    check(cudaMemsetAsync(flush_buffer(), 0, kFlushBytes));
    check(cudaEventRecord(start));
    action();
    check(cudaEventRecord(stop));
    finish();
    float elapsed;
    check(cudaEventElapsedTime(&elapsed, start, stop));
    return elapsed;
}

double time_to_drain() {
    const double start = milliseconds();
    check(cudaDeviceSynchronize());
    return milliseconds() - start;
}

void write_cross_checks(FILE* report) {
    const auto copy = [] { check(cudaMemcpyAsync(flush_buffer(), flush_buffer() + kFlushBytes, kFlushBytes, cudaMemcpyDeviceToDevice)); };
    time_once(copy);
    fprintf(report, ", \"copy_rate\": %.0f, \"drains\": [", 2 * kFlushBytes / time_once(copy));
    for (int round = 0; round < 5; ++round) {
        call();
        finish();
        const double busy = time_to_drain(), idle = time_to_drain();
        fprintf(report, "%s%.6f", round ? ", " : "", busy - idle);
    }
    fprintf(report, "]");
}

#else

char* allocate(size_t bytes) {
    char* memory = (char*)aligned_alloc(4096, (bytes / 4096 + 1) * 4096);
    if (!memory) fail("out of memory");
    return memory;
}

void release(char* memory) { free(memory); }

void transfer(FILE* file, char* memory, size_t bytes, bool is_reading) {
    if ((is_reading ? fread(memory, 1, bytes, file) : fwrite(memory, 1, bytes, file)) != bytes) fail("short image");
}

void finish() {}

template <class Action>
double time_once(Action action) {
    const double start = milliseconds();
    action();
    return milliseconds() - start;
}

void write_cross_checks(FILE*) {}

#endif

size_t number(FILE* plan) {
    size_t value;
    if (fscanf(plan, "%zu", &value) != 1) fail("short plan");
    return value;
}

FILE* open_file(const char* step, const char* extension, const char* mode) {
    char name[128];
    snprintf(name, sizeof name, "%s%s", step, extension);
    FILE* file = fopen(name, mode);
    if (!file) fail("cannot open a file of the plan");
    return file;
}

// A result gets its name only when it is whole, so the first missing one shows where a crash came.
void publish(FILE* file, const char* step, const char* extension) {
    char name[128];
    snprintf(name, sizeof name, "%s%s", step, extension);
    if (fclose(file) != 0 || rename("partial", name) != 0) fail("cannot write a result");
}

void run_case(FILE* plan, size_t guard) {
    const size_t regions = number(plan), dims = number(plan), steps = number(plan);
    if (regions + dims > kMostArguments) fail("too many arguments");
    char* memory[kMostArguments];
    size_t lengths[kMostArguments], count = 0;
    for (size_t region = 0; region < regions; ++region) {
        memory[region] = allocate(lengths[region] = number(plan));
        const bool is_workspace = number(plan);
        if (!is_workspace || kTakesWorkspace) arguments[count++] = (uint64_t)(memory[region] + guard);
    }
    for (size_t dim = 0; dim < dims; ++dim) arguments[count++] = number(plan);
    if (count != kArity) fail("the function takes one argument too many; it must be: " SKILLS_DECLARATION);

    for (size_t step = 0; step < steps; ++step) {
        char name[64];
        if (fscanf(plan, "%63s", name) != 1) fail("short plan");
        const size_t least = number(plan), most = number(plan), budget = number(plan);
        FILE* image = open_file(name, ".in", "rb");
        for (size_t region = 0; region < regions; ++region) transfer(image, memory[region], lengths[region], true);
        fclose(image);
        FILE* result = open_file("partial", "", "wb");
        call();
        finish();
        if (most == 0) {
            for (size_t region = 0; region < regions; ++region) transfer(result, memory[region], lengths[region], false);
            publish(result, name, ".out");
            continue;
        }
        const double start = milliseconds();
        fprintf(result, "{\"times\": [");
        for (size_t done = 0; done < most && (done < least || milliseconds() - start < budget); ++done) {
            fprintf(result, "%s%.6f", done ? ", " : "", time_once(call));
        }
        fprintf(result, "]");
        write_cross_checks(result);
        fprintf(result, "}");
        publish(result, name, ".json");
    }
    for (size_t region = 0; region < regions; ++region) release(memory[region]);
}

}  // namespace skills_driver

int main() {
    FILE* plan = skills_driver::open_file("plan", "", "r");
    const size_t guard = skills_driver::number(plan);
    for (size_t left = skills_driver::number(plan); left > 0; --left) skills_driver::run_case(plan, guard);
}
