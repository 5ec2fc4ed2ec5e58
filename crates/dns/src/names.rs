//! What the labels in front of the zone's name mean.
//!
//! A name is read from the right, as values that are each followed by a tag. Resolvers change the case of letters, so
//! a value is read in lower case, and has a capital letter only where it was escaped.

use std::net::IpAddr;

use rollcall_registry::services::{DEFAULT_GROUP, DEFAULT_NAMESPACE};

/// Starts each label of an escaped value.
const ESCAPED: &str = "x--";
pub(crate) const ADDRESS_TAG: &str = "addr";
const TAGS: [&str; 6] = ["ns", "group", "cluster", "service", "topic", ADDRESS_TAG];

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Service {
        namespace: String,
        group: String,
        name: String,
        cluster: Option<String>,
    },
    Topic(String),
    /// The target of an SRV record.
    Address(IpAddr),
    Nothing,
}

/// RFC 2782's labels in front of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    None,
    /// `_tcp` or `_udp` alone.
    Protocol,
    /// `_http._tcp`, which for a topic means the nsqd nodes' HTTP ports.
    Http,
    OtherService,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub(crate) meaning: Meaning,
    pub(crate) prefix: Prefix,
    /// Longer names may end in this one. A resolver that was told that it does not exist would not ask for those.
    pub(crate) is_branch: bool,
}

pub(crate) fn read<'a>(labels: impl Iterator<Item = &'a [u8]>) -> Reading {
    let lowered: Vec<_> = labels.map(|label| String::from_utf8_lossy(label).to_ascii_lowercase()).collect();
    let labels: Vec<_> = lowered.iter().map(String::as_str).collect();
    let (prefix, labels) = match &labels[..] {
        ["_http", "_tcp", rest @ ..] if !rest.is_empty() => (Prefix::Http, rest),
        [service, "_tcp" | "_udp", rest @ ..] if service.starts_with('_') && !rest.is_empty() => {
            (Prefix::OtherService, rest)
        }
        ["_tcp" | "_udp", rest @ ..] if !rest.is_empty() => (Prefix::Protocol, rest),
        all => (Prefix::None, all),
    };
    let (meaning, is_branch) = interpret(labels);
    let is_branch = is_branch || labels.first().is_some_and(|first| first.starts_with(ESCAPED));
    Reading { meaning, prefix, is_branch: is_branch && prefix == Prefix::None }
}

fn interpret(mut labels: &[&str]) -> (Meaning, bool) {
    if let Some(topic) = take(&mut labels, "topic") {
        return (if labels.is_empty() { Meaning::Topic(topic) } else { Meaning::Nothing }, false);
    }
    if let [digits, ADDRESS_TAG] = labels {
        return (address(digits).map_or(Meaning::Nothing, Meaning::Address), false);
    }
    let namespace = take(&mut labels, "ns");
    let group = take(&mut labels, "group");
    let cluster = take(&mut labels, "cluster");
    let is_branch = labels.is_empty() || matches!(labels, [tag] if TAGS.contains(tag));
    let name = match (&namespace, &group, &cluster) {
        (None, None, None) => take(&mut labels, "service").or_else(|| take_value(&mut labels)),
        _ => take(&mut labels, "service"),
    };
    let service = name.filter(|_| labels.is_empty()).map(|name| Meaning::Service {
        namespace: namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.into()),
        group: group.unwrap_or_else(|| DEFAULT_GROUP.into()),
        name,
        cluster,
    });
    (service.unwrap_or(Meaning::Nothing), is_branch)
}

/// Takes a tag and its value off the end.
fn take(labels: &mut &[&str], tag: &str) -> Option<String> {
    let (_, mut rest) = labels.split_last().filter(|(last, _)| **last == tag)?;
    let value = take_value(&mut rest)?;
    *labels = rest;
    Some(value)
}

/// Takes one plain label off the end, or a run of escaped ones.
fn take_value(labels: &mut &[&str]) -> Option<String> {
    let escaped = labels.iter().rev().take_while(|label| label.starts_with(ESCAPED)).count();
    let (rest, taken) = labels.split_at(labels.len().checked_sub(escaped.max(1))?);
    let value = match escaped {
        0 => taken.concat(),
        _ => unescape(&taken.iter().map(|label| &label[ESCAPED.len()..]).collect::<String>())?,
    };
    *labels = rest;
    Some(value)
}

/// A hyphen and two hexadecimal digits are one byte.
fn unescape(text: &str) -> Option<String> {
    let mut pieces = text.split('-');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, plain) = piece.split_at_checked(2)?;
        bytes.push(hexadecimal(digits)? as u8);
        bytes.extend(plain.as_bytes());
    }
    String::from_utf8(bytes).ok()
}

fn hexadecimal(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn address(digits: &str) -> Option<IpAddr> {
    match (digits.len(), hexadecimal(digits)?) {
        (8, number) => Some((number as u32).to_be_bytes().into()),
        (32, number) => Some(number.to_be_bytes().into()),
        _ => None,
    }
}

/// The value that names an address.
pub(crate) fn address_label(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => format!("{:08x}", address.to_bits()),
        IpAddr::V6(address) => format!("{:032x}", address.to_bits()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(name: &str) -> Reading {
        read(name.split('.').map(str::as_bytes))
    }

    fn service(namespace: &str, group: &str, name: &str, cluster: Option<&str>) -> Meaning {
        let (namespace, group, name) = (namespace.into(), group.into(), name.into());
        Meaning::Service { namespace, group, name, cluster: cluster.map(Into::into) }
    }

    #[test]
    fn each_form_has_its_meaning() {
        let plain = |name| service("public", "DEFAULT_GROUP", name, None);
        for (name, meaning) in [
            ("OrDeRs", plain("orders")),
            ("orders.service", plain("orders")),
            ("service", plain("service")),
            ("topic.service", plain("topic")),
            ("orders.service.prod.ns", service("prod", "DEFAULT_GROUP", "orders", None)),
            ("ns.service.ns.cluster.ns.group.ns.ns", service("ns", "ns", "ns", Some("ns"))),
            ("x--a-3a-42.x--c-.x--2ed", plain("a:Bc.d")),
            ("x--a-2db.service.x--g-2e1.group", service("public", "g.1", "a-b", None)),
            ("x--caf-c3-a9", plain("café")),
            ("x--a-23ephemeral.topic", Meaning::Topic("a#ephemeral".into())),
            ("7f000002.addr", Meaning::Address([127, 0, 0, 2].into())),
        ] {
            assert_eq!(reading(name).meaning, meaning, "{name}");
        }
        for name in
            ["a.b", "a.prod.ns", "a.b.topic", "x--a-3", "x--a-+3", "x--a-ff", "7f.addr", "a.service.p.ns.g.group"]
        {
            assert_eq!(reading(name).meaning, Meaning::Nothing, "{name}");
        }
    }

    #[test]
    fn every_ancestor_of_a_name_is_a_branch_or_means_the_same() {
        for name in
            ["_http._tcp.x--a-3.x--ab.service.c.cluster.x--g-.x--2e1.group.n.ns", "_a._udp.t.topic", "7f000001.addr"]
        {
            for (dot, _) in name.match_indices('.') {
                let ancestor = reading(&name[dot + 1..]);
                assert!(ancestor.is_branch || ancestor.meaning == reading(name).meaning, "{}", &name[dot + 1..]);
            }
        }
        assert!(["orders", "a.service", "a.topic", "a.b.c"].iter().all(|name| !reading(name).is_branch));
    }

    #[test]
    fn an_address_comes_back_from_its_label() {
        for address in ["0.0.0.1", "::1", "2001:db8::ff"].map(|text| text.parse().unwrap()) {
            assert_eq!(reading(&format!("{}.addr", address_label(address))).meaning, Meaning::Address(address));
        }
    }
}
