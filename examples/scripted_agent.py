"""A script that stands in for an agent, to try `skills optimize` without a model.

It reads the matrix product in its prompt and changes the tile size or the unrolling. Every fourth answer breaks the
build or the result on purpose, and a kernel that comes back with an error is repaired.
"""

import os
import random
import re
import sys

KERNEL = """#include <algorithm>
#include <cstdint>

constexpr int64_t TILE = {tile};
constexpr int64_t UNROLL = {unroll};

extern "C" void kernel(const float* a, const float* b, float* c, int64_t m, int64_t n, int64_t k) {{
    std::fill(c, c + m * n, 0.0f){semicolon}
    for (int64_t first = 0; first < k; first += TILE) {{
        const int64_t last = std::min(first + TILE, k);
        for (int64_t i = 0; i < m; ++i) {{
            float* __restrict row = c + i * n;
            int64_t p = first;
            for (; p + UNROLL <= last; p += UNROLL) {{
                for (int64_t j = 0; j < n; ++j) {{
                    float sum = 0;
                    for (int64_t u = 0; u < UNROLL; ++u) sum += a[i * k + p + u] * b[(p + u) * n + j];
                    row[j] += sum;
                }}
            }}
            for (; p < last - {dropped}; ++p) {{
                for (int64_t j = 0; j < n; ++j) row[j] += a[i * k + p] * b[p * n + j];
            }}
        }}
    }}
}}
"""

current = sys.stdin.read().partition("# Current kernel")[2]
attempt = int(os.environ["SKILLS_ATTEMPT"])
random.seed(attempt)
found = {name: int(value) for name, value in reversed(re.findall(r"(TILE|UNROLL) = (\d+)", current))}
tile, unroll = found.get("TILE", 32), found.get("UNROLL", 2)
is_repair = "\n# Error\n" in current
if not is_repair:
    tile = max(8, tile * random.choice([1, 2, 4]) // 2)
    unroll = min(8, max(2, unroll * random.choice([1, 2, 4]) // 2))
fault = 0 if is_repair else attempt % 8
code = KERNEL.format(tile=tile, unroll=unroll, semicolon="" if fault == 2 else ";", dropped=int(fault == 6))
print(f"I set the tile to {tile} and unrolled by {unroll}.\n\n```cpp\n{code}```")
