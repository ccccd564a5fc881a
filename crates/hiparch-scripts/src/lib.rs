//! What build files say about AMD GPU targets.

pub mod cache;
pub mod cmake;
pub mod therock;
