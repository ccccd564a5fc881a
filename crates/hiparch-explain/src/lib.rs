//! Why a GPU program fails here, and what to type.
//!
//! [`explain`] starts from a [`Log`], and confirms the cause on the machine and the files where it
//! can. [`check`] starts from the files, and adds the machine's faults and the fixes to their
//! verdicts. Nothing that a log names is ever run.
//!
//! ```
//! use hiparch_explain::{Log, Request, explain};
//! use hiparch_host::Env;
//! use hiparch_targets::Catalog;
//!
//! let catalog = Catalog::builtin();
//! let text = "GPU: Radeon RX 6600\nRuntimeError: HIP error: invalid device function\n";
//! let log = Log::read(text.as_bytes(), &catalog)?;
//! let explanation = explain(&catalog, &Env::default(), &log, &Request::default());
//! assert_eq!(explanation.gpus, ["gfx1032"]);
//! assert!(!explanation.causes[0].confirmed);
//! # Ok::<(), std::io::Error>(())
//! ```

mod check;
mod circumstances;
mod code_cause;
mod confirm;
mod coverage;
mod devices;
mod explanation;
mod fixes;
mod imports;
mod infer;
mod integrated;
mod missing_code;
mod missing_library;
mod rank;
mod reasons;
mod refused_target;
mod report;
mod setup;
mod shared_library;
mod suspects;
mod tailor;
mod text;

pub use check::{Verification, affects_gpus, check};
pub use devices::devices;
pub use explanation::{Request, explain};
pub use fixes::{Remedy, RemedyKind};
pub use report::{Cause, Explanation};
pub use setup::Setup;
pub use text::Log;
