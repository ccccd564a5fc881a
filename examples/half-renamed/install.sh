#!/bin/sh
# Wrong on purpose, for `hiparch lint` to find: the option was not renamed with the project.
gpu_targets=$1
cmake -B build -DAMDGPU_TARGETS="$gpu_targets"
