cmake_minimum_required(VERSION 3.21)
project(half_renamed CXX)

set(GPU_TARGETS "gfx90a;gfx942" CACHE STRING "GPU targets to compile for")
find_package(hip REQUIRED)
