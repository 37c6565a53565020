//! Sources of levels. Only directors and tools link this; clients load what it bakes.

mod builtin;

pub use builtin::{BUILTIN_SIDE_M, builtin};
