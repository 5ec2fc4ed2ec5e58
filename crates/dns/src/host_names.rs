//! The addresses of instances that registered a host name, from the system's resolver.
//!
//! A CNAME could name only one of them, could not stand beside the service's SRV records, and would be of no use to a
//! caller that asks this server directly.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout};

const KEPT_FOR: Duration = Duration::from_secs(10);
/// Stub resolvers ask again after a second or two.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_KEPT: usize = 10_000;
const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// Each takes a thread, for as long as the resolver likes.
const MAX_AT_ONCE: usize = 16;

/// `None` until the resolver has answered.
type Lookup = watch::Receiver<Option<Vec<IpAddr>>>;

#[derive(Default)]
struct Kept {
    lookups: HashMap<String, (Instant, Lookup)>,
    /// While the table stays full, it is searched for lapsed names this seldom, and not for every question.
    next_sweep: Option<Instant>,
}

pub(crate) struct HostNames {
    kept: Mutex<Kept>,
    turns: Arc<Semaphore>,
}

impl Default for HostNames {
    fn default() -> Self {
        Self { kept: Mutex::default(), turns: Arc::new(Semaphore::new(MAX_AT_ONCE)) }
    }
}

impl HostNames {
    /// Empty if the name is unknown, or the resolver is slow.
    pub(crate) async fn resolve(&self, host: &str) -> Vec<IpAddr> {
        let Some(mut lookup) = self.lookup(host) else { return Vec::new() };
        let answered = timeout(PATIENCE, lookup.wait_for(Option::is_some)).await;
        answered.ok().and_then(|answered| answered.ok()?.clone()).unwrap_or_default()
    }

    /// Shares a lookup that is recent or under way, or else starts a task that ends with the resolver's answer.
    fn lookup(&self, host: &str) -> Option<Lookup> {
        let is_good = |(started, lookup): &(Instant, Lookup)| started.elapsed() < KEPT_FOR || lookup.borrow().is_none();
        let Kept { lookups, next_sweep } = &mut *self.kept.lock();
        if let Some((_, lookup)) = lookups.get(host).filter(|kept| is_good(kept)) {
            return Some(lookup.clone());
        }
        if lookups.len() >= MAX_KEPT && next_sweep.is_none_or(|due| Instant::now() >= due) {
            lookups.retain(|_, kept| is_good(kept));
            *next_sweep = Some(Instant::now() + SWEEP_EVERY);
        }
        if lookups.len() >= MAX_KEPT {
            return None;
        }
        let ((answer, lookup), name, turns) = (watch::channel(None), host.to_owned(), Arc::clone(&self.turns));
        tokio::spawn(async move {
            let _turn = turns.acquire().await;
            let found = tokio::net::lookup_host((name, 0)).await.into_iter().flatten();
            answer.send_replace(Some(found.map(|address| address.ip()).collect()));
        });
        lookups.insert(host.into(), (Instant::now(), lookup.clone()));
        Some(lookup)
    }
}

/// The names are addresses, so no resolver is asked.
#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_name_past_those_being_resolved_waits_for_a_turn() {
        let names = HostNames::default();
        let _busy = names.turns.try_acquire_many(MAX_AT_ONCE as u32 - 1).unwrap();
        assert_eq!(names.resolve("127.0.0.1").await.len(), 1);
        let last = names.turns.try_acquire().unwrap();
        assert!(names.resolve("127.0.0.2").await.is_empty());
        drop(last);
        assert_eq!(names.resolve("127.0.0.2").await.len(), 1);
    }
    #[tokio::test(start_paused = true)]
    async fn a_full_table_takes_no_name_until_others_have_lapsed() {
        let (names, answered) = (HostNames::default(), (Instant::now(), watch::channel(Some(Vec::new())).1));
        names.kept.lock().lookups.extend((1..MAX_KEPT).map(|number| (number.to_string(), answered.clone())));
        assert_eq!(names.resolve("127.0.0.1").await, [IpAddr::from([127, 0, 0, 1])]);
        assert!(names.resolve("127.0.0.2").await.is_empty());
        tokio::time::advance(KEPT_FOR).await;
        assert_eq!(names.resolve("127.0.0.2").await.len(), 1);
    }
}
