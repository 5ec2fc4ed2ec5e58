//! Mock nsqd nodes, and the model that a lookup server's answers are checked against.

pub(crate) mod directory;
pub(crate) mod link;
mod node;
