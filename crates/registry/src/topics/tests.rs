use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::journal::{Journal, SubjectKind};
use crate::{Address, ClientKind, Ending, NodeId, Now, Profile, Registry, Rules, Tick};

const DAY: u64 = 86_400;

struct World {
    registry: Registry<Topics>,
    now: Now,
    connections: u16,
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

/// `topic` or `topic channel`.
fn names(text: &str) -> (Name, Option<Name>) {
    let mut words = text.split(' ').map(name);
    (words.next().unwrap(), words.next())
}

impl World {
    fn starting_at(epoch_ms: u64) -> Self {
        let [inactive_producer, tombstone, idle_name, grace_period] = [300, 45, 7 * DAY, 90].map(Duration::from_secs);
        let family = Topics::new(Lifetimes { inactive_producer, tombstone, idle_name });
        let rules = Rules { node: NodeId(1), run: 1, grace_period, push_delay: Duration::ZERO, checkpointed: true };
        let registry = Registry::new(family, rules, Arc::new(Journal::default()), || {});
        Self { registry, now: Now { tick: Tick::START, epoch_ms }, connections: 0 }
    }

    fn new() -> Self {
        Self::starting_at(1_000_000)
    }

    /// An nsqd whose ports are `port` and the next.
    fn nsqd(&mut self, port: u16, registrations: &[&str]) -> Link {
        self.connections += 1;
        let profile = Profile {
            id: format!("{}-{}", self.now.epoch_ms, self.connections).into(),
            kind: ClientKind::Connection,
            origin: NodeId(1),
            address: Address::new("127.0.0.1", self.connections),
            agent: "nsqd".into(),
            app: "".into(),
            since_epoch_ms: self.now.epoch_ms,
        };
        let identity =
            Identity { broadcast_address: "::1".into(), tcp_port: port, http_port: port + 1, ..Identity::default() };
        let link = Link::open(&self.registry, profile, identity, self.now).unwrap();
        registrations.iter().for_each(|text| self.register(&link, text));
        link
    }

    fn register(&self, link: &Link, text: &str) {
        let (topic, channel) = names(text);
        link.register(&self.registry, &topic, channel, self.now).unwrap();
    }

    fn unregister(&self, link: &Link, text: &str) {
        let (topic, channel) = names(text);
        link.unregister(&self.registry, &topic, channel, self.now);
    }

    fn delete(&self, text: &str) {
        let (topic, channel) = names(text);
        self.registry.delete(&topic, channel.as_ref(), Duration::ZERO, self.now);
    }

    fn close(&self, link: &Link) {
        self.registry.end(link.client(), Ending::Closed, self.now);
    }

    fn wait(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while self.registry.deadline() <= end.tick {
            self.now = self.now + (self.registry.deadline() - self.now.tick);
            self.registry.advance(self.now);
        }
        self.now = end;
    }

    /// Rows come in no order, so the result must be the same in either.
    fn restarted_after(&self, seconds: u64) -> Self {
        let [first, second] = [false, true].map(|backwards| {
            let mut rows = Vec::new();
            self.registry.take_all(|row| rows.push(row));
            if backwards {
                rows.reverse();
            }
            let world = Self::starting_at(self.now.epoch_ms + 1000 * seconds);
            rows.into_iter().for_each(|row| world.registry.restore(row, self.now.tick, world.now));
            world
        });
        assert_eq!((first.lookup("t"), first.nodes()), (second.lookup("t"), second.nodes()));
        first
    }

    /// The channels and the producers' ports.
    fn lookup(&self, topic: &str) -> String {
        let Some(view) = self.registry.view(topic).filter(|view| view.listed) else { return "unknown".into() };
        let channels: Vec<_> = view.channels.iter().map(|channel| &**channel).collect();
        let ports: Vec<_> = view.producers.iter().map(|producer| producer.identity.tcp_port).collect();
        format!("{} {ports:?}", channels.join(","))
    }

    fn nodes(&self) -> Vec<String> {
        let describe = |node: &NodeView| {
            let topics = node.listed().map(|(topic, how)| format!(" {topic}:{how:?}"));
            format!("{}{}", node.producer.identity.tcp_port, topics.collect::<String>())
        };
        self.registry.overview().nodes.iter().map(describe).collect()
    }

    fn subjects(&self) -> usize {
        let mut count = 0;
        self.registry.for_each(|_| count += 1);
        count
    }
}

#[test]
fn s30_ephemeral_names_go_with_their_last_holder_and_leave_nothing() {
    let mut world = World::new();
    let first = world.nsqd(10, &["t#ephemeral c#ephemeral"]);
    let second = world.nsqd(20, &["t#ephemeral c#ephemeral"]);
    world.close(&first);
    assert_eq!(world.lookup("t#ephemeral"), "c#ephemeral [20]");
    world.close(&second);
    assert_eq!(world.subjects(), 0);
}

#[test]
fn a_created_ephemeral_name_stays_until_it_has_had_a_holder() {
    let mut world = World::new();
    world.registry.set_durable(&name("t"), None, true, world.now);
    world.registry.create_ephemeral(&name("t"), Some(name("c#ephemeral")), world.now);
    let link = world.nsqd(10, &["t"]);
    assert_eq!(world.lookup("t"), "c#ephemeral [10]");
    world.register(&link, "t c#ephemeral");
    world.close(&link);
    assert_eq!(world.lookup("t"), " []");
}

#[test]
fn names_outlive_producers_for_the_idle_lifetime_unless_durable() {
    let mut world = World::new();
    let (_steady, leaving) = (world.nsqd(10, &["t held"]), world.nsqd(20, &["t left", "t made", "u left"]));
    world.registry.set_durable(&name("t"), Some(name("made")), true, world.now);
    world.wait(30 * DAY);
    world.close(&leaving);
    world.wait(7 * DAY - 1);
    assert_eq!([world.lookup("t"), world.lookup("u")], ["held,left,made [10]", "left []"]);
    world.wait(DAY);
    assert_eq!([world.lookup("t"), world.lookup("u")], ["held,made [10]", "unknown"]);
    assert_eq!(world.subjects(), 2);
}

#[test]
fn s31_a_tombstone_hides_one_pairing_for_its_lifetime() {
    let mut world = World::new();
    let _links = (world.nsqd(10, &["t", "u"]), world.nsqd(20, &["t"]));
    assert_eq!(world.registry.tombstone(&name("t"), "[::1]:11", Duration::ZERO, world.now), 1);
    world.wait(44);
    assert_eq!([world.lookup("t"), world.lookup("u")], [" [20]", " [10]"]);
    assert_eq!(world.nodes(), ["10 t:Tombstoned u:Offered", "20 t:Offered"]);
    world.wait(1);
    assert_eq!(world.lookup("t"), " [10, 20]");
    assert_eq!(world.nodes()[0], "10 t:Offered u:Offered");
}

#[test]
fn a_tombstone_ends_with_a_reconnect_but_not_with_a_restart() {
    let mut world = World::new();
    let link = world.nsqd(10, &["t"]);
    world.registry.tombstone(&name("t"), "::1:11", Duration::ZERO, world.now);
    let mut restarted = world.restarted_after(15);
    world.close(&link);
    world.nsqd(10, &["t"]);
    assert_eq!(world.lookup("t"), " [10]");

    assert_eq!(restarted.lookup("t"), " []");
    restarted.nsqd(10, &["t"]);
    restarted.wait(29);
    assert_eq!(restarted.nodes(), ["10 t:Tombstoned"]);
    restarted.wait(1);
    assert_eq!(restarted.lookup("t"), " [10]");
}

#[test]
fn s32_a_silent_producer_is_hidden_and_later_closed() {
    let mut world = World::new();
    let mut link = world.nsqd(10, &["t c"]);
    world.wait(299);
    assert_eq!(link.review(&world.registry, world.now), Some(world.now.tick + Duration::from_secs(1)));
    assert_eq!(world.lookup("t"), "c [10]");
    world.wait(1);
    assert!(link.review(&world.registry, world.now).is_some());
    world.register(&link, "u");
    assert_eq!(([world.lookup("t"), world.lookup("u")], world.nodes().len()), (["c []".into(), " []".into()], 0));
    link.ping(&world.registry, world.now).unwrap();
    assert_eq!(world.nodes(), ["10 t:Offered u:Offered"]);
    world.wait(360);
    assert_eq!(link.review(&world.registry, world.now), None);
}

#[test]
fn s33_a_deleted_name_returns_only_if_its_producer_keeps_it() {
    let mut world = World::new();
    let (keeps, obeys) = (world.nsqd(10, &["t a", "t b", "v c"]), world.nsqd(20, &["t c", "u c", "v d"]));
    ["t", "u", "v c", "v d"].into_iter().for_each(|text| world.delete(text));
    ["t c", "t", "u", "v d"].into_iter().for_each(|text| world.unregister(&obeys, text));
    world.wait(44);
    assert_eq!([world.lookup("t"), world.lookup("v")], ["unknown", " [10, 20]"]);
    assert!(world.registry.overview().nodes[0].withheld().eq([&name("t")]));
    world.wait(1);
    assert_eq!([world.lookup("t"), world.lookup("u"), world.lookup("v")], ["a,b [10]", "unknown", "c [10, 20]"]);
    world.close(&keeps);
    assert_eq!(world.lookup("t"), "a,b []");
}

#[test]
fn registering_lists_a_deleted_name_at_once() {
    let mut world = World::new();
    let link = world.nsqd(10, &["t a", "t b"]);
    world.delete("t");
    assert_eq!(world.nodes(), ["10"]);
    world.register(&link, "t b");
    assert_eq!((world.lookup("t"), world.nodes()), ("b [10]".into(), vec!["10 t:Offered".into()]));
    world.close(&link);
    assert_eq!(world.lookup("t"), "b []");
}

#[test]
fn a_restart_keeps_the_lists_until_the_producers_return_or_the_grace_ends() {
    let mut world = World::new();
    let (back, _gone) = (world.nsqd(10, &["t a", "t old", "u"]), world.nsqd(20, &["t b", "t deleted"]));
    world.unregister(&back, "t old");
    world.delete("t deleted");
    let mut world = world.restarted_after(1);
    assert_eq!(world.lookup("t"), "a,b,old [10, 20]");
    let back = world.nsqd(10, &["t a"]);
    assert_eq!(world.nodes(), ["10 t:Offered u:Offered", "20 t:Offered"]);
    world.register(&back, "u");
    world.wait(89);
    assert_eq!(world.lookup("t"), "a,b,old [10, 20]");
    world.wait(1);
    assert_eq!((world.lookup("t"), world.nodes()), ("a,b,old [10]".into(), vec!["10 t:Offered u:Offered".into()]));
}

#[test]
fn views_are_shared_until_something_in_them_changes() {
    let mut world = World::new();
    let mut link = world.nsqd(10, &["t a", "u"]);
    let (view, overview) = (world.registry.view("t").unwrap(), world.registry.overview());
    link.ping(&world.registry, world.now).unwrap();
    ["t a", "t", "u c#ephemeral"].into_iter().for_each(|text| world.register(&link, text));
    world.unregister(&link, "u c#ephemeral");
    assert!(Arc::ptr_eq(&view, &world.registry.view("t").unwrap()));
    assert!(Arc::ptr_eq(&overview, &world.registry.overview()));
    world.unregister(&link, "u");
    assert_eq!(world.nodes(), ["10 t:Offered"]);
}

#[test]
fn what_one_client_publishes_is_limited() {
    let mut world = World::new();
    let link = world.nsqd(10, &[]);
    // The node's own entry in the roster counts as one.
    (1..crate::MAX_SUBJECTS_PER_CLIENT).for_each(|topic| world.register(&link, &topic.to_string()));
    assert!(link.register(&world.registry, &name("past"), None, world.now).is_err());
    world.register(&link, "1 channel");
}

#[test]
fn the_topics_remembered_without_a_node_are_limited() {
    let mut world = World::new();
    for batch in (0..=MAX_REMEMBERED_TOPICS).collect::<Vec<_>>().chunks(50_000) {
        let link = world.nsqd(10, &[]);
        batch.iter().for_each(|topic| world.register(&link, &topic.to_string()));
        world.close(&link);
    }
    assert_eq!(world.registry.overview().topics.len(), MAX_REMEMBERED_TOPICS);
}

#[test]
fn the_journal_tells_a_topics_story() {
    let mut world = World::new();
    let link = world.nsqd(10, &["t a"]);
    world.unregister(&link, "t a");
    world.close(&link);
    let story: Vec<_> =
        world.registry.journal().about(SubjectKind::Topic, "t").iter().map(|e| e.event.to_string()).collect();
    let expected = [
        "::1:10 registered",
        "registered channel a",
        "unregistered channel a",
        "::1:10 removed: the connection closed",
    ];
    assert_eq!(story, expected);
}

#[test]
fn a_producers_channels_of_one_topic_are_limited() {
    let mut world = World::new();
    let link = world.nsqd(10, &[]);
    (0..MAX_CHANNELS_PER_TOPIC).for_each(|number| world.register(&link, &format!("t {number}")));
    let one_more = link.register(&world.registry, &name("t"), Some(name("more")), world.now);
    assert_eq!(one_more, Err(LinkError::TooManyChannels));
    world.register(&link, "t 0");
    world.close(&link);
    assert_eq!(world.registry.view("t").unwrap().channels.len(), MAX_CHANNELS_PER_TOPIC);
}
