use std::sync::Arc;
use std::time::Duration;

use compact_str::{ToCompactString, format_compact};
use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::topics::{Identity, Link, Name};
use rollcall_registry::{Address, ClientKind, Ending, Profile, Tick};

use super::{TopicDirectory, TopicError};

/// An nsqd's connection. Its records last until [`ProducerLink::end`].
pub struct ProducerLink {
    directory: Arc<TopicDirectory>,
    caller: Caller,
    link: Link,
    connected: Tick,
}

impl TopicDirectory {
    pub fn connect(self: &Arc<Self>, caller: Caller, identity: Identity) -> Result<ProducerLink, TopicError> {
        let (now, peer) = (self.node.now(), caller.address());
        let profile = Profile {
            id: format!("nsqd-{:016x}", fastrand::u64(..)).into(),
            kind: ClientKind::Connection,
            origin: self.registry.rules().node,
            address: Address::new(peer.ip().to_compact_string(), peer.port()),
            agent: format_compact!("nsqd/{:.64}", identity.version),
            app: identity.hostname.clone(),
            since_epoch_ms: now.epoch_ms,
        };
        let link = Link::open(&self.registry, profile, identity, now)?;
        Ok(ProducerLink { directory: Arc::clone(self), caller, link, connected: now.tick })
    }
}

impl ProducerLink {
    pub fn ping(&mut self) -> Result<(), TopicError> {
        Ok(self.link.ping(&self.directory.registry, self.directory.node.now())?)
    }

    pub fn register(&self, topic: &Name, channel: Option<Name>) -> Result<(), TopicError> {
        self.caller.require(Action::Register, Resource::Topic(topic))?;
        Ok(self.link.register(&self.directory.registry, topic, channel, self.directory.node.now())?)
    }

    pub fn unregister(&self, topic: &Name, channel: Option<Name>) -> Result<(), TopicError> {
        self.caller.require(Action::Register, Resource::Topic(topic))?;
        self.link.unregister(&self.directory.registry, topic, channel, self.directory.node.now());
        Ok(())
    }

    /// Hides the producer if it has gone quiet. Says how soon to call again, or `None` when it is time to close.
    pub fn review(&mut self) -> Option<Duration> {
        let now = self.directory.node.now();
        self.link.review(&self.directory.registry, now).map(|at| at - now.tick)
    }

    /// `apparent` is how the end looked on the socket.
    pub fn end(self, apparent: Ending) {
        let TopicDirectory { node, registry } = &*self.directory;
        registry.end(self.link.client(), node.blame(self.connected, apparent), node.now());
    }
}
