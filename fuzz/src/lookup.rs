//! What an nsqd sends to the lookup port.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_nsq::lookup::fuzzing::{Said, decode};
use rollcall_registry::topics::{Link, Name, Topics};

use crate::families::{Fuzzed, START, profile};
use crate::input::pieces;

pub(crate) fn check(input: &[u8]) -> bool {
    let [rhythm, stream @ ..] = input else { return false };
    let at_once = decode([stream]);
    assert_eq!(decode(pieces(stream, *rhythm)), at_once);
    let (said, fault) = at_once;
    let (again, no_fault) = decode([&encode(&said)[..]]);
    assert_eq!((&again, no_fault), (&said, None));
    obey(said) && fault.is_none()
}

fn encode(said: &[Said]) -> Vec<u8> {
    let line = |verb: &str, topic: &Name, channel: &Option<Name>| {
        format!("{verb} {topic} {}\n", channel.as_deref().unwrap_or_default()).into_bytes()
    };
    let commands = said.iter().flat_map(|command| match command {
        Said::Ping => b"PING\n".into(),
        Said::Identify(identity) => identify(&serde_json::to_vec(identity).unwrap()),
        Said::Register(topic, channel) => line("REGISTER", topic, channel),
        Said::Unregister(topic, channel) => line("UNREGISTER", topic, channel),
    });
    b"  V1".iter().copied().chain(commands).collect()
}

fn identify(body: &[u8]) -> Vec<u8> {
    [b"IDENTIFY\n", &(body.len() as u32).to_be_bytes()[..], body].concat()
}

/// The directory ends up with what was registered and not unregistered.
fn obey(said: Vec<Said>) -> bool {
    let mut commands = said.into_iter().filter(|command| *command != Said::Ping);
    let Some(first) = commands.next() else { return false };
    let Said::Identify(identity) = first else { unreachable!("{first:?} came before IDENTIFY") };
    let (registry, mut expected) = (Topics::registry(1), BTreeMap::<Name, BTreeSet<Name>>::new());
    let Ok(link) = Link::open(&registry, profile(1), *identity, START) else { return false };
    for command in commands {
        match command {
            Said::Register(topic, channel) => {
                link.register(&registry, &topic, channel.clone(), START).unwrap();
                expected.entry(topic).or_default().extend(channel);
            }
            Said::Unregister(topic, channel) => {
                link.unregister(&registry, &topic, channel.clone(), START);
                match channel {
                    Some(channel) => _ = expected.entry(topic).and_modify(|channels| _ = channels.remove(&channel)),
                    None => _ = expected.remove(&topic),
                }
            }
            other => unreachable!("{other:?} came after IDENTIFY"),
        }
    }
    let held = registry.registrations(START).into_iter();
    let held = held.filter_map(|held| Some((held.topic?, BTreeSet::from_iter(held.channels))));
    assert_eq!(BTreeMap::from_iter(held), expected);
    true
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let least = br#"{"Broadcast_Address":"h","tcp_port":1,"http_port":2,"version":"1"}"#;
    let most = br#"{"broadcast_address":"::1","tcp_port":4150,"http_port":4151,"version":"1.3.0","hostname":null,
        "topology_zone":"z","topology_region":"\u00e9","other":[1.5,{}]}"#;
    let commands =
        b"REGISTER a\nREGISTER a b#ephemeral\r\nPING\nUNREGISTER a b#ephemeral\n REGISTER c d\nUNREGISTER c\n";
    [&least[..], most].map(|body| [b"\x21  V1PING\n", &identify(body)[..], commands].concat()).into()
}
