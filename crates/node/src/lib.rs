//! Runs the registry: gives it a clock, fires its timers, checkpoints it, probes its persistent instances and joins it
//! to the durable store. The operations here are the ones that every protocol front translates into.

mod access;
mod checkpoint;
mod clock;
pub mod cluster;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod log_level;
pub mod namespaces;
pub mod naming;
mod node;
mod owners;
mod replica;
mod requests;
mod settings;
mod surroundings;
pub mod topics;

pub use clock::{Clock, TimeOfDay};
pub use log_level::LogLevel;
pub use node::{Node, StartError, operator};
pub use requests::{Answered, RequestCounter, Requests};
pub use settings::{NodeSettings, parse_duration, parse_period};
pub use surroundings::Surroundings;
