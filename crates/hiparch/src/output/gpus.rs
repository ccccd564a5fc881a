//! Output of `gpus`.
