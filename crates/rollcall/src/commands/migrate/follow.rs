//! Keeps copying. Services are read apart from the rest, so that many configs do not delay the live instances.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use rollcall_migration::item::{Item, Kind};
use rollcall_migration::{Change, Verdict};
use rollcall_operations::Code;
use tokio::time::sleep;

use super::destination::Mode;
use super::source::{Items, Reading};
use super::tally::problem;
use super::{Migration, Part};
use crate::client::ClientError;
use crate::commands::report::notice;

/// What has been dealt with, of one part of the source.
pub(super) struct Follower {
    part: Part,
    known: Items,
    /// A list that changes while its pages are read can miss an entry, so only the second miss in a row counts.
    missed_once: BTreeSet<(Kind, String)>,
    /// What has been said about the last pass, and is not said again.
    said: BTreeSet<String>,
}

impl Follower {
    pub(super) fn new(part: Part, known: Items) -> Self {
        Self { part, known, missed_once: BTreeSet::new(), said: BTreeSet::new() }
    }

    /// Of a first copy. What was refused is tried again.
    pub(super) fn dealt_with(changes: Vec<Change>, verdicts: &[Verdict]) -> Items {
        let settled = changes.into_iter().zip(verdicts).filter(|(_, verdict)| !matches!(verdict, Verdict::Refused(_)));
        settled.map(|(change, _)| (change.item.identity(), change.item)).collect()
    }

    /// Outlasts trouble on either side, and ends only if the source has become the destination.
    pub(super) async fn run(mut self, migration: &Migration<'_>, interval: Duration) -> ClientError {
        loop {
            let (done, troubles) = match self.pass(migration).await {
                Ok(outcome) => outcome,
                Err(circle) if circle.is(Code::Conflict) => return circle,
                Err(trouble) => (Vec::new(), [format!("{trouble}; trying again")].into()),
            };
            let now = humantime::format_rfc3339_seconds(SystemTime::now());
            for words in done.iter().chain(troubles.difference(&self.said)) {
                notice(format_args!("{now} {words}"));
            }
            self.said = troubles;
            sleep(interval).await;
        }
    }

    /// What was done, and what was not.
    async fn pass(&mut self, migration: &Migration<'_>) -> Result<(Vec<String>, BTreeSet<String>), ClientError> {
        let Reading { items, left_out } = migration.read(self.part, &|_, _| {}).await?;
        // Asked after the reading, in case the address was moved during it.
        migration.refuse_a_circle().await?;
        let changes = self.changes(&items);
        let verdicts = migration.destination.send(&changes, Mode::Write, &|_, _| {}).await?;
        let (mut done, mut troubles) = (Vec::new(), BTreeSet::from_iter(left_out));
        for (Change { item, gone, .. }, verdict) in changes.into_iter().zip(verdicts) {
            let (kind, name) = item.identity();
            done.extend(
                (verdict == Verdict::Written)
                    .then(|| format!("{} {kind} {name}", if gone { "removed" } else { "copied" })),
            );
            troubles.extend(problem(&item, &verdict));
            match verdict {
                _ if gone => drop(self.known.remove(&(kind, name))),
                // Its cause may pass, so it is sent again.
                Verdict::Refused(_) => {}
                _ if kind == Kind::LiveInstances => {}
                _ => drop(self.known.insert((kind, name), item)),
            }
        }
        Ok((done, troubles))
    }

    fn changes(&mut self, items: &Items) -> Vec<Change> {
        let missed: BTreeSet<_> = self.known.keys().filter(|identity| !items.contains_key(identity)).cloned().collect();
        let change =
            |item: &Item, before: Option<&Item>, gone| Change { item: item.clone(), before: before.cloned(), gone };
        let present = items.iter().filter_map(|(identity, item)| {
            let before = self.known.get(identity);
            before.map_or(!item.is_default(), |before| before != item).then(|| change(item, before, false))
        });
        let gone = missed.intersection(&self.missed_once).map(|identity| change(&self.known[identity], None, true));
        let changes = present.chain(gone).collect();
        self.missed_once = missed;
        changes
    }
}
