//! The NSQ directory: the topic family, joined to the clock, the durable store and the caller's rights.

mod administration;
mod link;

use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{Action, Caller, Denied, Resource};
use rollcall_registry::Registry;
use rollcall_registry::topics::{Lifetimes, LinkError, Overview, Registration, TopicView, Topics};
use rollcall_store::StoreError;

pub use self::link::ProducerLink;
use crate::{Node, parse_duration, parse_period};

#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "NSQ lookup")]
pub struct TopicSettings {
    /// How long an nsqd stays listed without a PING
    #[arg(long, default_value = "5m", value_name = "TIME", value_parser = parse_period)]
    pub inactive_producer_timeout: Duration,

    /// How long a tombstone hides a topic's nsqd from consumers
    #[arg(long, default_value = "45s", value_name = "TIME", value_parser = parse_duration)]
    pub tombstone_lifetime: Duration,

    /// How long a topic or channel stays listed without any nsqd, unless an operator created it
    #[arg(long, default_value = "7d", value_name = "TIME", value_parser = parse_period)]
    pub idle_name_lifetime: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum TopicError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("the topic has no such channel")]
    UnknownChannel,
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct TopicDirectory {
    node: Arc<Node>,
    registry: Arc<Registry<Topics>>,
}

impl TopicDirectory {
    /// On return it holds what the checkpoint and the store do.
    pub fn start(node: &Arc<Node>, settings: TopicSettings) -> Result<Arc<Self>, StoreError> {
        let lifetimes = Lifetimes {
            inactive_producer: settings.inactive_producer_timeout,
            tombstone: settings.tombstone_lifetime,
            idle_name: settings.idle_name_lifetime,
        };
        let registry = node.host("topics", |_| Topics::new(lifetimes), |never| match never {});
        let directory = Self { node: Arc::clone(node), registry };
        directory.follow_store()?;
        directory.obey_orders();
        Ok(Arc::new(directory))
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    /// For operations that check their caller's rights themselves.
    pub fn registry(&self) -> &Arc<Registry<Topics>> {
        &self.registry
    }

    pub fn view(&self, caller: &Caller, topic: &str) -> Result<Option<Arc<TopicView>>, Denied> {
        caller.require(Action::Read, Resource::Topic(topic))?;
        Ok(self.registry.view(topic))
    }

    /// See [`Registry::spelt`].
    pub fn topic_spelt(&self, spelling: &str) -> Option<rollcall_registry::Name> {
        self.registry.spelt(spelling)
    }

    pub fn view_of_every_topic(&self, caller: &Caller) -> TopicView {
        self.registry.joint_view(&self.overview(caller))
    }

    /// The shared one, with its encodings, for a caller who may read every topic.
    pub fn overview(&self, caller: &Caller) -> Arc<Overview> {
        let whole = self.registry.overview();
        if may_read(caller, "*") { whole } else { Arc::new(whole.filtered(|topic| may_read(caller, topic))) }
    }

    pub fn registrations(&self, caller: &Caller) -> Vec<Registration> {
        let mut all = self.registry.registrations(self.node.now());
        all.retain(|registration| may_read(caller, registration.topic.as_deref().unwrap_or("*")));
        all
    }
}

fn may_read(caller: &Caller, topic: &str) -> bool {
    caller.may(Action::Read, Resource::Topic(topic))
}
