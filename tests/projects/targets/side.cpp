int SIDE() {
#if defined(__HIPCC__) || defined(__CUDACC__)
  return 1;
#else
  return 0;
#endif
}
