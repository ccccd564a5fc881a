cmake_minimum_required(VERSION 3.21)
project(saxpy LANGUAGES CXX)

find_package(hip REQUIRED)

add_executable(saxpy saxpy.cpp)
target_link_libraries(saxpy PRIVATE hip::device)
