// Shared by the test projects: ends the program unless a value is the expected one.
#pragma once
#include <cstdio>
#include <cstdlib>

inline void expect(const char* what, int actual, int expected) {
  std::printf("%s: %d, expected %d\n", what, actual, expected);
  if (actual != expected) std::exit(1);
}
