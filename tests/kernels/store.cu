extern "C" __global__ void store(int *out, int value) { *out = value + 1; }
