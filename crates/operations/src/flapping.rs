use std::cmp::Reverse;
use std::collections::BTreeMap;

use rollcall_registry::journal::{Event, SubjectKind};
use rollcall_registry::services::ServiceKey;

use crate::{Noted, ServiceName};

const WINDOW_MS: u64 = 600_000;
/// A deployment loses an address once, and its rollback once more.
const LEAST_LOSSES: usize = 3;

#[derive(Clone, Debug)]
pub struct Flap {
    pub service: ServiceName,
    pub address: String,
    /// How often it was removed or turned unhealthy in the last ten minutes.
    pub losses: usize,
}

/// The instances that keep coming and going in these entries, the worst first.
pub fn flapping(recent: &[Noted], now_epoch_ms: u64) -> Vec<Flap> {
    // Every node may note the same loss, so each is counted by itself.
    let mut losses = BTreeMap::<_, BTreeMap<_, usize>>::new();
    for Noted { node, entry } in recent {
        let lost = match &entry.event {
            _ if entry.kind != SubjectKind::Service || entry.epoch_ms + WINDOW_MS < now_epoch_ms => None,
            Event::Removed(address, _) => Some(address.to_string()),
            Event::Remark(words) => words.split_once(" turned unhealthy: ").map(|(address, _)| address.to_owned()),
            _ => None,
        };
        if let Some(address) = lost {
            *losses.entry((&entry.subject, address)).or_default().entry(node).or_default() += 1;
        }
    }
    let flaps = losses.into_iter().filter_map(|((service, address), by_node)| {
        let losses = by_node.into_values().max().filter(|&losses| losses >= LEAST_LOSSES)?;
        Some(Flap { service: (&ServiceKey::of(service)).into(), address, losses })
    });
    let mut flaps: Vec<_> = flaps.collect();
    flaps.sort_by_key(|flap| Reverse(flap.losses));
    flaps
}

#[cfg(test)]
mod tests {
    use rollcall_registry::Address;
    use rollcall_registry::journal::{Actor, Cause, Entry};

    use super::*;

    #[test]
    fn three_recent_losses_of_one_address_are_a_flap() {
        let subject = ServiceKey::new("", "g", "orders").unwrap().full().clone();
        let noted = |epoch_ms, event| Noted {
            node: String::new(),
            entry: Entry { epoch_ms, kind: SubjectKind::Service, subject: subject.clone(), by: Actor::Server, event },
        };
        let address = |port| Address::new("127.0.0.1", port);
        let removed = |epoch_ms, port| noted(epoch_ms, Event::Removed(address(port), Cause::HeartbeatsStopped));
        let health = |epoch_ms, healthy| noted(epoch_ms, Event::health(&address(1), healthy, "a probe"));
        let recent = [removed(1, 1), health(2, false), health(3, true), removed(4, 1), removed(5, 2), removed(6, 2)];
        let found = |now| Vec::from_iter(flapping(&recent, now).into_iter().map(|flap| (flap.address, flap.losses)));
        assert_eq!(found(10), [("127.0.0.1:1".to_owned(), 3)]);
        assert_eq!(found(WINDOW_MS + 2), []);
    }
}
