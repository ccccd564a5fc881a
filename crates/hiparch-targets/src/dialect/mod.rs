//! How each project, version and packaging system wants its targets spelled.

mod row;
mod table;

pub use row::{Accepts, Dialect, Features, List, Numbering, Setting, Via};
pub use table::{KnownOption, merged, options};
