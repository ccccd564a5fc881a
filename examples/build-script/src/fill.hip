extern "C" __attribute__((global)) void fill(float *values, float value) {
  values[__builtin_amdgcn_workitem_id_x()] = value;
}
