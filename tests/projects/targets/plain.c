#if defined(__cplusplus) || defined(__HIPCC__) || defined(__CUDACC__)
#error "a C source got device flags"
#endif
int from_c(void) { return 5; }
