#include <tile.h>
void run(float* x, int n) { fill<<<1, kTile>>>(x, n); }
