//! Reads which GPU targets a CMake build folder is configured to build.
