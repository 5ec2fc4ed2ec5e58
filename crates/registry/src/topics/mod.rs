//! The family of NSQ topics.
//!
//! An nsqd is a connection client. It has one record, an [`Offer`], under each of its topics, and one under the subject
//! `*`, which no topic can be called. Names outlive their producers, and operators' tombstones and deletions lie on top.

mod family;
mod link;
mod marks;
mod name;
mod operator;
mod producer;
mod state;
#[cfg(test)]
mod tests;
mod view;

pub use family::{Lifetimes, Topics};
pub use link::{Link, LinkError};
pub use name::{InvalidName, Name};
pub use producer::{Identity, Offer, Producer};
pub use view::{Encoding, Listing, NodeView, Overview, Registration, TopicView};

const ROSTER: &str = "*";

pub const MAX_CHANNELS_PER_TOPIC: usize = 10_000;
const MAX_IDENTITY_FIELD_BYTES: usize = 1024;
/// Further topics are listed only while they have a producer.
const MAX_REMEMBERED_TOPICS: usize = 200_000;
