//! What an nsqd does over its connection.

use std::sync::Arc;
use std::time::Duration;

use compact_str::ToCompactString;

use super::state::{Keep, Key};
use super::{Identity, MAX_CHANNELS_PER_TOPIC, MAX_IDENTITY_FIELD_BYTES, Name, Offer, Producer, Topics};
use crate::journal::{Actor, Cause, Event};
use crate::{Address, Client, ClientError, Edit, Now, Profile, Registry, Tick};

/// How long a connection is kept open after its producer was hidden for being inactive.
const CLOSE_AFTER_INACTIVE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error("a field of IDENTIFY is longer than {MAX_IDENTITY_FIELD_BYTES} bytes")]
    LongField,
    #[error("a topic may have at most {MAX_CHANNELS_PER_TOPIC} channels")]
    TooManyChannels,
}

/// The one writer of a producer's records. Its holder ends [`Link::client`] when the connection closes.
#[derive(Debug)]
pub struct Link {
    client: Arc<Client>,
    producer: Arc<Producer>,
    last_ping: Tick,
    inactive: bool,
}

impl Link {
    /// Makes a connection a producer.
    pub fn open(
        registry: &Registry<Topics>,
        profile: Profile,
        identity: Identity,
        now: Now,
    ) -> Result<Self, LinkError> {
        if identity.texts().iter().any(|text| text.len() > MAX_IDENTITY_FIELD_BYTES) {
            return Err(LinkError::LongField);
        }
        let remote_address = match profile.address.host.parse() {
            Ok(ip) => std::net::SocketAddr::new(ip, profile.address.port).to_compact_string(),
            Err(_) => profile.address.to_compact_string(),
        };
        let address = Address::new(identity.broadcast_address.clone(), identity.tcp_port);
        let producer = Arc::new(Producer { address, remote_address, identity });
        let link = Self { client: registry.connect(profile, now), producer, last_ping: now.tick, inactive: false };
        registry.edit(&registry.family().roster, now, |edit| edit.publish(&link.client, [link.offer(Vec::new())]))?;
        Ok(link)
    }

    pub fn client(&self) -> &Arc<Client> {
        &self.client
    }

    pub fn ping(&mut self, registry: &Registry<Topics>, now: Now) -> Result<(), LinkError> {
        let renew = |edit: &mut Edit<'_, Topics>| self.place(edit).map(|place| edit.renew(place));
        registry.edit(&registry.family().roster, now, renew).ok_or(ClientError::Ended)?;
        self.last_ping = now.tick;
        self.set_inactive(registry, false, now);
        Ok(())
    }

    /// Hides the producer if its PING is overdue. Says when to call again, or `None` when it is time to close.
    pub fn review(&mut self, registry: &Registry<Topics>, now: Now) -> Option<Tick> {
        let hide_at = self.last_ping + registry.family().lifetimes.inactive_producer;
        if now.tick < hide_at {
            return Some(hide_at);
        }
        self.set_inactive(registry, true, now);
        Some(hide_at + CLOSE_AFTER_INACTIVE).filter(|close_at| now.tick < *close_at)
    }

    pub fn register(&self, registry: &Registry<Topics>, topic: &Name, channel: Key, now: Now) -> Result<(), LinkError> {
        registry.edit(&topic.0, now, |edit| {
            let Some(place) = self.place(edit) else { return self.join(edit, channel) };
            let relisted = self.stop_withholding(edit, &channel);
            let offer = &edit.records()[place].item;
            let wanted = channel.and_then(|name| Some((offer.channels.binary_search(&name).err()?, name)));
            match wanted {
                Some(_) if offer.channels.len() >= MAX_CHANNELS_PER_TOPIC => return Err(LinkError::TooManyChannels),
                Some((index, channel)) => {
                    let (before, after) = offer.channels.split_at(index);
                    let channels = [before, std::slice::from_ref(&channel), after].concat();
                    self.revise_channels(edit, place, channels, Event::ChannelRegistered(Arc::clone(&channel.0)));
                    registry.family().follow_name(edit, Some(channel));
                    edit.state_mut().only_channels_changed = !relisted;
                }
                None if relisted => edit.revise(place, Offer::clone(offer)),
                None => {}
            }
            Ok(())
        })
    }

    /// Without a channel, takes the producer off the topic and all its channels.
    pub fn unregister(&self, registry: &Registry<Topics>, topic: &Name, channel: Key, now: Now) {
        registry.edit(&topic.0, now, |edit| {
            match (&channel, self.place(edit)) {
                (Some(channel), Some(place)) if edit.records()[place].item.has_channel(channel) => {
                    let kept = edit.records()[place].item.channels.iter().filter(|held| *held != channel);
                    let event = Event::ChannelUnregistered(Arc::clone(&channel.0));
                    self.revise_channels(edit, place, kept.cloned().collect(), event);
                    edit.state_mut().only_channels_changed = true;
                }
                (Some(_), _) => {}
                (None, _) => {
                    edit.withdraw(&self.client, Cause::Deregistered);
                    edit.end_provisional(&self.producer.address);
                }
            }
            let created_ephemeral = channel.as_ref().unwrap_or(topic).is_ephemeral()
                && matches!(edit.state.names.get(&channel), Some(Keep::Remembered { .. }));
            if created_ephemeral {
                edit.state_mut().names.remove(&channel);
                edit.view_changed();
                edit.memo_changed();
            }
        });
    }

    /// A tombstone ends when its nsqd reconnects, but not when that was the server's doing.
    fn join(&self, edit: &mut Edit<'_, Topics>, channel: Key) -> Result<(), LinkError> {
        let predecessors = edit.records_at(&self.producer.address).iter().filter(|record| record.is_provisional());
        let tombstone = predecessors.filter_map(|record| edit.state.marks_of(record)?.tombstone).next();
        edit.publish(&self.client, [self.offer(channel.iter().cloned().collect())])?;
        // Taking over an equal provisional record changes no item, but the overview goes by owners.
        edit.view_changed();
        if let Some(channel) = channel {
            edit.note(Actor::client(self.client.profile()), Event::ChannelRegistered(channel.0));
        }
        if let Some(place) = tombstone.and_then(|_| self.place(edit)) {
            let (state, records) = edit.parts();
            state.mark(&records[place]).tombstone = tombstone;
            edit.memo_changed();
        }
        Ok(())
    }

    /// Whether that lists anything again.
    fn stop_withholding(&self, edit: &mut Edit<'_, Topics>, channel: &Key) -> bool {
        let Some(marks) = edit.state_mut().marks.get_mut(&self.client.profile().id) else { return false };
        let topic = marks.withheld_topic.take();
        let relisted = channel.as_ref().and_then(|channel| marks.withheld_channels.remove(channel)).or(topic).is_some();
        if relisted {
            edit.view_changed();
            edit.memo_changed();
        }
        relisted
    }

    fn revise_channels(&self, edit: &mut Edit<'_, Topics>, place: usize, channels: Vec<Name>, event: Event) {
        edit.revise(place, self.offer(channels));
        edit.note(Actor::client(self.client.profile()), event);
    }

    fn set_inactive(&mut self, registry: &Registry<Topics>, inactive: bool, now: Now) {
        if std::mem::replace(&mut self.inactive, inactive) == inactive {
            return;
        }
        let words = if inactive { "is hidden: it has sent no PING for too long" } else { "is back: it sent a PING" };
        for name in self.client.published() {
            registry.edit(&name, now, |edit| {
                let Some(place) = self.place(edit) else { return };
                let event = Event::Remark(format!("{} {words}", self.producer.address).into());
                self.revise_channels(edit, place, edit.records()[place].item.channels.clone(), event);
            });
        }
    }

    fn offer(&self, channels: Vec<Name>) -> Offer {
        Offer { producer: Arc::clone(&self.producer), inactive: self.inactive, channels }
    }

    fn place(&self, edit: &Edit<'_, Topics>) -> Option<usize> {
        edit.places_of(&self.producer.address).find(|place| {
            let record = &edit.records()[*place];
            record.is_owned_by(self.client.profile()) && !record.is_provisional()
        })
    }
}
