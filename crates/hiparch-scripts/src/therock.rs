//! TheRock's CMake registry, read without CMake.
