use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rollcall_peer::{PULSE, PeerError, Refusal, SILENCE, View};
use rollcall_registry::{Family, Report, Row, Tick};
use tokio::task::yield_now;
use tokio::time::{sleep, timeout};

use super::{End, Part, Replica};
use crate::owners::Owners;

const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// Requests get their turn after this many rows.
const ROWS_PER_TURN: usize = 512;

#[derive(Default)]
pub(super) struct Mirror {
    followed: BTreeSet<u64>,
    /// The nodes that have sent a snapshot since this one started.
    met: BTreeSet<u64>,
    owners: Owners,
}

#[derive(Clone, Copy)]
struct Source {
    node: u64,
    run: u64,
}

impl<F: Family> Replica<F> {
    /// Keeps a task for each run in contact, which ends once that run is no longer.
    pub(super) async fn follow_everyone(self: Arc<Self>) {
        let (mut views, mut tasks) = (self.peers.watch(), BTreeMap::<u64, Weak<()>>::new());
        loop {
            let sources: Vec<_> = views.borrow_and_update().fellows().map(|(_, card)| (card.id, card.run)).collect();
            tasks.retain(|_, task| task.strong_count() > 0);
            for (node, run) in sources {
                tasks.entry(run).or_insert_with(|| {
                    let (replica, alive) = (Arc::clone(&self), Arc::new(()));
                    let task = Arc::downgrade(&alive);
                    self.peers.spawn(async move {
                        replica.keep_following(Source { node, run }).await;
                        drop(alive);
                    });
                    task
                });
            }
            if !self.peers.view(View::reaches_every_member) {
                self.registry.note_absence();
            }
            timeout(PULSE, views.changed()).await.ok();
        }
    }

    async fn keep_following(&self, source: Source) {
        let is_there = |view: &View| view.fellow(source.node).is_some_and(|(_, card)| card.run == source.run);
        while self.peers.view(is_there) {
            let mut heard = self.clock.now().tick;
            let Err(error) = self.follow(source, &mut heard).await;
            if matches!(error, PeerError::Refused(Refusal::UnknownRequest)) {
                tracing::warn!(stream = self.name, "a node has a release that does not send this");
                self.followed.send_modify(|followed| _ = followed.insert(source.run, u64::MAX));
                self.peers.until(|view| !is_there(view)).await;
            }
            self.followed.send_modify(|followed| _ = followed.remove(&source.run));
            let mut mirror = self.mirror.lock().await;
            if mirror.followed.remove(&source.run) {
                tracing::debug!(stream = self.name, %error, "a node's records are provisional");
                self.registry.note_absence();
                self.registry.lose(source.run, heard, self.clock.now());
            }
            drop(mirror);
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn follow(&self, source: Source, heard: &mut Tick) -> Result<Infallible, PeerError> {
        let (mut channel, mut rows) = (self.peers.stream(source.node, &self.name, &()).await?, Vec::new());
        loop {
            let part: Part<F> = channel.receive(SILENCE).await?;
            self.clock.keep_stamps_above(part.stamp);
            rows.extend(part.rows);
            if let Some(end) = part.end {
                // The node may have restarted since its card was read.
                if end.seen.latest() != Some(source.run) {
                    return Err(Refusal::OtherNode.into());
                }
                self.take_in(source, std::mem::take(&mut rows), &end).await;
            }
            *heard = self.clock.now().tick;
        }
    }

    async fn take_in(&self, Source { node, run }: Source, mut rows: Vec<Row<F>>, end: &End) {
        let mut mirror = self.mirror.lock().await;
        let Mirror { followed, met, owners } = &mut *mirror;
        let is_snapshot = followed.insert(run);
        let merge = self.registry.merge(Report { run, seen: &end.seen, then: end.tick, followed });
        if is_snapshot {
            // A memo bears no sign of its age. A node that has been here all along has been told of each change.
            let is_first = met.insert(node);
            rows.retain(|row| is_first || matches!(row, Row::Records { .. }));
            rows.extend(merge.gaps_in(&rows));
            // Memos speak of records, which therefore come first.
            rows.sort_by_key(|row| !matches!(row, Row::Records { .. }));
        }
        let mut now = self.clock.now();
        for (count, mut row) in (1..).zip(rows) {
            owners.share_in(&mut row);
            merge.take(row, now);
            if count % ROWS_PER_TURN == 0 {
                yield_now().await;
                now = self.clock.now();
            }
        }
        merge.finish(is_snapshot);
        if is_snapshot {
            self.registry.family().limit_doubt(now.tick + end.doubt_left);
        }
        self.followed.send_modify(|followed| _ = followed.insert(run, end.seen.horizon(run)));
    }
}
