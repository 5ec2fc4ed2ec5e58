//! The config centre, free of any protocol.
//!
//! Configs and their history live in the store. The catalog follows the store and holds current contents in memory,
//! so a read touches no disk and a write is visible, and its listeners marked, before it is acknowledged.

pub mod archive;
mod catalog;
mod centre;
mod config;
mod draft;
mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod history;
mod import;
mod key;
mod listening;
mod publication;
mod search;
mod writes;

pub use catalog::Counts;
pub use centre::{ConfigCentre, ConfigSettings};
pub use config::{Audience, Config, Details, Encoding, Format, Md5, Reader, Served, Signature, Version, items};
pub use error::{ConfigError, Invalid};
pub use history::{Change, MAX_HISTORY_ENTRIES, Operation};
pub use import::{ImportReport, Policy};
pub use key::ConfigKey;
pub use listening::{Listen, Listener, Listens, MAX_LISTENS};
pub use publication::{MAX_CONTENT_BYTES, MAX_VARIANTS, Publication, check_tag};
pub use search::{Search, fits};
pub use writes::Author;
