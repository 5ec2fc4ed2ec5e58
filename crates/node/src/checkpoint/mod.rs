//! Keeps a family's ephemeral records in a file, at most a second behind, so that a restart forgets nothing.
//!
//! The file is a log: all rows, and then the rows that changed. It is written anew when the changes outweigh the rest,
//! so the cost follows the changes. `docs/storage.md` gives the format.

mod format;
pub(crate) mod reader;
mod writer;

pub(crate) use reader::load;
pub(crate) use writer::Checkpointer;

#[cfg(test)]
mod tests;
