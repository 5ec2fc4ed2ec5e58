//! Random histories, against a model that keeps one list and recomputes everything from it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use fastrand::Rng;
use rollcall_registry::delivery::{Interest, Outbox, PushId, Rendered, RetryPolicy};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{Filter, Instance, ServiceKey, TooSoon, Weight};
use rollcall_registry::{Address, Client, Ending, Row, Tick};

use crate::rig::{Rig, WORDS, instance, service, words};

const SERVICES: [&str; 3] = ["x", "y", "z"];
const FILTERS: [&str; 3] = ["", "a", "b,c"];

struct Peer {
    client: Arc<Client>,
    outbox: Outbox<()>,
    /// The model: what it has registered, and the filter of each subscription.
    entries: BTreeMap<&'static str, Vec<Instance>>,
    filters: BTreeMap<&'static str, &'static str>,
    /// The newest list that it was given of each service, with its stamp.
    holds: BTreeMap<String, (u64, String)>,
    unanswered: Vec<PushId>,
}

struct History {
    rig: Rig,
    random: Rng,
    peers: Vec<Peer>,
    /// What a checkpoint that saw only the changes would hold.
    rows: BTreeMap<(Arc<str>, Option<Address>), Vec<Instance>>,
}

impl History {
    fn new_peer(&mut self) -> Peer {
        let policy =
            RetryPolicy { ack_timeout: Duration::from_secs(5), pause: Duration::from_secs(1), attempts: u32::MAX };
        let (outbox, (entries, filters, holds, unanswered)) = (Outbox::new(policy, Arc::default()), Default::default());
        Peer { client: self.rig.connect(), outbox, entries, filters, holds, unanswered }
    }

    fn registered(&self, name: &str) -> Vec<&Instance> {
        self.peers.iter().filter_map(|peer| peer.entries.get(name)).flatten().collect()
    }

    fn expected(&self, name: &str, filter: &str) -> String {
        let wanted =
            |instance: &&Instance| instance.enabled && (filter.is_empty() || filter.contains(&*instance.cluster));
        words(self.registered(name).into_iter().filter(wanted).collect::<BTreeSet<_>>().into_iter())
    }

    fn random_instance(&mut self) -> Instance {
        let (cluster, weight) = (["a", "b", "c"][self.random.usize(..3)].into(), Weight(self.random.u8(1..3).into()));
        Instance { cluster, weight, enabled: self.random.u8(..8) > 0, ..instance(self.random.u16(1..5)) }
    }

    fn step(&mut self) {
        let (who, name) = (self.random.usize(..self.peers.len()), SERVICES[self.random.usize(..3)]);
        let instances: Vec<_> = (0..self.random.usize(..4)).map(|_| self.random_instance()).collect();
        let (key, now, registry, peer) = (service(name), self.rig.now, &self.rig.registry, &mut self.peers[who]);
        match self.random.u8(..20) {
            0..5 => {
                registry.register(&peer.client, &key, instances.clone(), now).unwrap();
                peer.entries.insert(name, instances);
            }
            5..7 => {
                registry.deregister(&peer.client, &key, &Address::default(), now);
                peer.entries.remove(name);
            }
            7..10 => self.subscribe(who, name, true),
            10 => self.subscribe(who, name, false),
            11 => {
                registry.end(&peer.client, Ending::Closed, now);
                assert!(registry.register(&peer.client, &key, [instance(9)], now).is_err());
                self.peers[who] = self.new_peer();
            }
            12..15 => self.deliver(who),
            15..18 if !peer.unanswered.is_empty() => {
                let push = peer.unanswered.swap_remove(self.random.usize(..peer.unanswered.len()));
                peer.outbox.answered(push, self.random.u8(..5) > 0, now);
            }
            18 => self.checkpoint(),
            _ => drop(self.rig.pass(Duration::from_millis([1, 30, 4000][self.random.usize(..3)]))),
        }
        if let Ok(view) = self.rig.registry.view(&key, Filter::default(), &WORDS, self.rig.now) {
            assert_eq!(view.hosts, self.expected(name, ""), "a read shows every write before it");
        }
    }

    fn subscribe(&mut self, who: usize, name: &'static str, wanted: bool) {
        let (key, peer, filter) = (service(name), &mut self.peers[who], FILTERS[self.random.usize(..3)]);
        self.rig.registry.edit(key.full(), self.rig.now, |edit| {
            let before = edit.subscription_of(&peer.client).map(|before| before.id());
            if wanted {
                let (subscriber, subject) = (Arc::clone(peer.client.profile()), key.full().clone());
                let interest =
                    Interest { subscriber, kind: SubjectKind::Service, subject, filter: filter.into(), app: "".into() };
                let subscription = peer.outbox.add(interest, ());
                edit.subscribe(&peer.client, &subscription).unwrap();
                subscription.mark_stale();
                peer.filters.insert(name, filter);
            } else {
                edit.unsubscribe(&peer.client);
                peer.filters.remove(name);
            }
            before.and_then(|id| peer.outbox.remove(id));
            peer.holds.remove(name);
        });
    }

    fn deliver(&mut self, who: usize) {
        let (peer, Rig { registry, now, .. }) = (&mut self.peers[who], &self.rig);
        while let Some((push, (key, view))) = peer.outbox.next(*now, Waker::noop(), |subscription, (), _| {
            let (key, clusters) = (ServiceKey::of(&subscription.interest().subject), &subscription.interest().filter);
            match registry.view(&key, Filter { clusters, healthy_only: false }, &WORDS, *now) {
                Ok(view) => Rendered::Message(view.revision, (key, view)),
                Err(TooSoon(at)) => Rendered::Later(at),
            }
        }) {
            peer.outbox.written(push, *now);
            peer.unanswered.push(push);
            let list = String::from_utf8(view.hosts.into()).unwrap();
            if let Some((stamp, held)) = peer.holds.insert(key.name().into(), (view.stamp, list.clone())) {
                assert!(view.stamp > stamp || (view.stamp == stamp && list == held), "an SDK would drop this push");
            }
        }
    }

    fn checkpoint(&mut self) {
        self.rig.registry.take_changes(|row| {
            let (key, Row::Records { records, .. }) = (row.key(), row) else { return };
            self.rows.insert(key, records.iter().map(|record| Instance::clone(&record.item)).collect());
        });
    }

    fn settle_and_check(&mut self) {
        for _ in 0..8 {
            self.rig.wait(1);
            for who in 0..self.peers.len() {
                self.deliver(who);
                let peer = &mut self.peers[who];
                peer.unanswered.drain(..).for_each(|push| peer.outbox.answered(push, true, self.rig.now));
            }
        }
        for peer in &self.peers {
            assert_eq!(peer.outbox.deadline(), Tick::NEVER);
            for (name, filter) in &peer.filters {
                assert_eq!(peer.holds[*name].1, self.expected(name, filter));
            }
        }
        self.checkpoint();
        for name in SERVICES {
            self.rig.registry.read(service(name).full(), |subject| {
                assert!(subject.subscriptions().all(|subscription| subscription.acknowledged() == subject.version()));
            });
            let saved = self
                .rows
                .iter()
                .filter(|((subject, _), _)| subject == service(name).full())
                .flat_map(|(_, items)| items);
            assert_eq!(saved.collect::<BTreeSet<_>>(), self.registered(name).into_iter().collect());
        }
    }
}

#[test]
fn every_history_ends_with_each_subscriber_on_the_models_list_and_nothing_left_over() {
    for seed in 0..300 {
        println!("seed {seed}");
        let mut history =
            History { rig: Rig::new(), random: Rng::with_seed(seed), peers: Vec::new(), rows: BTreeMap::new() };
        history.peers = (0..4).map(|_| history.new_peer()).collect();
        (0..200).for_each(|_| history.step());
        history.settle_and_check();

        let History { mut rig, peers, .. } = history;
        peers.iter().for_each(|peer| rig.registry.end(&peer.client, Ending::Closed, rig.now));
        assert!(peers.iter().all(|peer| peer.client.published().is_empty() && peer.client.subscribed().is_empty()));
        rig.wait(61);
        let mut subjects = 0;
        rig.registry.for_each(|_| subjects += 1);
        let listed = rig.registry.listed("", |names| names.count());
        assert_eq!((subjects, listed, rig.registry.clients().len()), (0, 0, 0));
        rig.wait(60);
        assert_eq!(rig.registry.deadline(), Tick::NEVER);
    }
}
