//! What an operator can do to topics and channels, and how each action is put to the daemons.

use rollcall_registry::topics::Name;

use crate::upstream::target;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Delete,
    Pause,
    Unpause,
    Empty,
    /// Hides the node with this HTTP address from the topic's consumers, and deletes the topic there.
    Tombstone(String),
}

/// Acts on the channel if one is named, and otherwise on the topic.
#[derive(Clone, Debug)]
pub struct Action {
    pub verb: Verb,
    pub topic: Name,
    pub channel: Option<Name>,
}

impl Action {
    /// As notifications and the journal spell it.
    pub(super) fn name(&self) -> String {
        match self.verb {
            Verb::Tombstone(_) => "tombstone_topic_producer".into(),
            _ => format!("{}_{}", self.word(), self.object()),
        }
    }

    pub(super) fn node(&self) -> Option<&str> {
        if let Verb::Tombstone(node) = &self.verb { Some(node) } else { None }
    }

    /// The part of this action that concerns the topic alone.
    pub(super) fn on_topic(&self) -> Self {
        Self { channel: None, ..self.clone() }
    }

    pub(super) fn on_nsqd(&self) -> String {
        let path = format!("/{}/{}", self.object(), self.word());
        target(&path, [("topic", Some(&self.topic)), ("channel", self.channel.as_deref())])
    }

    pub(super) fn on_lookupd(&self) -> String {
        let Some(node) = self.node() else { return self.on_nsqd() };
        // nsqlookupd matches an IPv6 host only without its brackets.
        target("/topic/tombstone", [("topic", Some(&self.topic)), ("node", Some(&node.replace(['[', ']'], "")))])
    }

    fn object(&self) -> &'static str {
        if self.channel.is_some() { "channel" } else { "topic" }
    }

    /// As nsqd's routes spell it.
    fn word(&self) -> &'static str {
        match self.verb {
            Verb::Create => "create",
            Verb::Delete | Verb::Tombstone(_) => "delete",
            Verb::Pause => "pause",
            Verb::Unpause => "unpause",
            Verb::Empty => "empty",
        }
    }
}
