use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rollcall_config::{Audience, ConfigError, Listen, Listener, Listens, Md5};
use rollcall_registry::delivery::{Outbox, Rendered, RetryPolicy};
use rollcall_registry::{Address, ClientKind, NodeId, Profile};

use crate::{Fixture, key, stranger};

struct Client {
    listens: Listens,
    outbox: Outbox<Arc<Listener>>,
}

impl Client {
    fn at(it: &Fixture, ip: &str) -> Self {
        let profile = Profile {
            id: ip.into(),
            kind: ClientKind::Connection,
            origin: NodeId(1),
            address: Address::new(ip, 1),
            agent: "".into(),
            app: "".into(),
            since_epoch_ms: 0,
        };
        let policy = RetryPolicy { ack_timeout: Duration::from_secs(3), pause: Duration::ZERO, attempts: 1 };
        Self {
            listens: Listens::new(&it.centre, Arc::new(profile)),
            outbox: Outbox::new(policy, it.node.journal().clone()),
        }
    }

    /// Whether the server calls that content outdated.
    fn listen(&mut self, it: &Fixture, content: &str, tag: &str) -> bool {
        let held_md5 = Md5::of(content).to_string();
        let wanted = [Listen { key: key("app"), spelling: "", held_md5: &held_md5 }];
        !self.listens.add(&it.caller, &wanted, tag, &mut self.outbox).unwrap().is_empty()
    }

    fn notices(&mut self, it: &Fixture) -> usize {
        let mut count = 0;
        while let Some((push, ())) = self.outbox.next(it.node.now(), Waker::noop(), |_, listener, _| {
            listener.notice().map_or(Rendered::Nothing, |revision| Rendered::Message(revision, ()))
        }) {
            self.outbox.answered(push, true, it.node.now());
            count += 1;
        }
        count
    }
}

#[tokio::test]
async fn only_those_whose_content_changes_are_told() {
    let it = Fixture::new().await;
    it.publish("app", "main").await;
    let mut clients = ["10.0.0.1", "10.0.0.2", "10.0.0.3"].map(|ip| Client::at(&it, ip));
    for (client, tag) in clients.iter_mut().zip(["", "blue", ""]) {
        assert!(!client.listen(&it, "main", tag));
    }
    let mut told = || clients.each_mut().map(|client| client.notices(&it));
    it.publish_for(Audience::Beta("10.0.0.1".into()), "app", "trial").await;
    assert_eq!(told(), [1, 0, 0]);
    it.publish_for(Audience::Tagged("blue".into()), "app", "for blue").await;
    assert_eq!(told(), [0, 1, 0]);
    it.publish("app", "main, changed").await;
    assert_eq!(told(), [0, 0, 1]);
    it.publish_for(Audience::Beta("10.0.0.3".into()), "app", "trial").await;
    assert_eq!(told(), [1, 0, 1]);
    it.publish("app", "main, changed").await;
    assert_eq!(told(), [0, 0, 0]);
}

#[tokio::test]
async fn changes_merge_and_one_that_was_taken_back_is_still_told() {
    let it = Fixture::new().await;
    it.publish("app", "a").await;
    let mut client = Client::at(&it, "10.0.0.1");
    client.listen(&it, "a", "");
    it.publish("app", "b").await;
    it.publish("app", "a").await;
    assert_eq!(client.notices(&it), 1);
}

#[tokio::test]
async fn listening_again_replaces_the_notice_and_leaving_ends_it_all() {
    let it = Fixture::new().await;
    let mut client = Client::at(&it, "10.0.0.1");
    client.listen(&it, "a", "");
    it.publish("app", "b").await;
    assert!(client.listen(&it, "a", ""));
    assert_eq!(client.notices(&it), 0);
    assert_eq!(it.centre.listeners_at(&it.caller, "10.0.0.1").len(), 1);
    assert!(it.centre.listeners_at(&stranger(), "10.0.0.1").is_empty());

    let wanted = [Listen { key: key("other"), spelling: "", held_md5: "" }];
    let refused = client.listens.add(&stranger(), &wanted, "", &mut client.outbox);
    assert!(matches!(refused, Err(ConfigError::Denied(_))));
    drop(client);
    assert!(it.centre.listeners_at(&it.caller, "10.0.0.1").is_empty());
}

#[tokio::test]
async fn the_spelling_of_a_namespace_is_limited() {
    let it = Fixture::new().await;
    let mut client = Client::at(&it, "10.0.0.1");
    let is_taken = |blanks| {
        let wanted = [Listen { key: key("app"), spelling: &" ".repeat(blanks), held_md5: "" }];
        client.listens.add(&it.caller, &wanted, "", &mut client.outbox).is_ok()
    };
    assert_eq!([64, 65].map(is_taken), [true, false]);
}
