/* A variable that an OpenMP build places on each device. */
int counter = 1;
#pragma omp declare target(counter)
