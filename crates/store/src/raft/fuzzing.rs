//! Raft's private messages, for the fuzz targets.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format::{self, Applied};
use super::messages::{Append, Appended, Canvass, Cast, HandOver};
use super::transfer::Offer;

/// Reads one kind of message, and writes it again. `None` is a refusal.
pub type Rewrite = fn(&[u8]) -> Option<Vec<u8>>;

pub const MESSAGES: [Rewrite; 8] = [
    entry,
    applied,
    plain::<Append>,
    plain::<Appended>,
    plain::<Canvass>,
    plain::<Cast>,
    plain::<HandOver>,
    plain::<Offer>,
];

fn plain<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<Vec<u8>> {
    postcard::to_stdvec(&rollcall_peer::decode::<T>(bytes).ok()?).ok()
}

fn entry(bytes: &[u8]) -> Option<Vec<u8>> {
    format::encode_entry(&format::decode_entry(bytes).ok()?).ok()
}

fn applied(bytes: &[u8]) -> Option<Vec<u8>> {
    let applied: Applied = rollcall_peer::decode(bytes).ok()?;
    let revision = applied.revision;
    postcard::to_stdvec(&Applied::new(&applied.position().ok()?, revision)).ok()
}
