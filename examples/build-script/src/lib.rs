//! A HIP kernel, compiled for the GPUs in `hiparch.toml` or the variable `GPU_TARGETS`.

/// An offload bundle with the kernel `fill`, for `hipModuleLoadData`.
pub static FILL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fill.hipfb"));
