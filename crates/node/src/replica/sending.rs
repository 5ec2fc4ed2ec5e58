use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rollcall_peer::{Channel, PULSE, PeerError, encode};
use rollcall_registry::{Family, Row, Seen, Tick};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::yield_now;
use tokio::time::timeout;

use super::{End, Part, Replica};

const ROWS_PER_PART: usize = 1024;
/// A follower that is further behind than this is dropped, and starts again with a snapshot.
const MAX_BACKLOG_BYTES: usize = 64 << 20;
/// A lone change leaves at once. After a batch of this many rows the next one waits, so that a storm costs few writes.
const BUSY_ROWS: usize = 4;
const PAUSE_PER_ROW: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

type Queued = (Bytes, Option<OwnedSemaphorePermit>);

pub(super) struct Follower {
    queue: mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Follower {
    fn keeps_up_with(&self, frame: &Bytes) -> bool {
        let room = Arc::clone(&self.room).try_acquire_many_owned(frame.len() as u32);
        room.is_ok_and(|room| self.queue.send((frame.clone(), Some(room))).is_ok())
    }
}

impl<F: Family> Replica<F> {
    pub(super) fn serve_followers(self: &Arc<Self>) {
        let replica = Arc::clone(self);
        self.peers.converse(&self.name, move |_, (), channel| Arc::clone(&replica).stream_to(channel));
    }

    async fn stream_to(self: Arc<Self>, mut channel: Channel) -> Result<Channel, PeerError> {
        let (queue, mut frames) = mpsc::unbounded_channel();
        self.newcomers.lock().push(Follower { queue, room: Arc::new(Semaphore::new(MAX_BACKLOG_BYTES)) });
        self.news.notify_one();
        loop {
            match timeout(PULSE, frames.recv()).await {
                Ok(Some((frame, _room))) => channel.write(&frame).await?,
                Ok(None) => return Err(PeerError::Silent),
                Err(_) => channel.write(&self.frame(Vec::new(), None)?).await?,
            }
        }
    }

    /// Encodes each batch of changes once, for all followers.
    pub(super) async fn publish(self: Arc<Self>) {
        let (mut followers, mut published) = (Vec::<Follower>::new(), 0);
        loop {
            self.news.notified().await;
            let newcomers = std::mem::take(&mut *self.newcomers.lock());
            let mirror = self.mirror.lock().await;
            let (rows, seen) = self.registry.take_news();
            let snapshot = (!newcomers.is_empty()).then(|| self.registry.snapshot());
            drop(mirror);

            let (count, horizon) = (rows.len(), seen.horizon(self.registry.rules().run));
            if std::mem::replace(&mut published, horizon) != horizon || count > 0 {
                match self.frames(rows, seen).await {
                    Ok(frames) => followers.retain(|follower| frames.iter().all(|frame| follower.keeps_up_with(frame))),
                    Err(error) => {
                        tracing::error!(%error, "changes cannot be sent to the other nodes");
                        followers.clear();
                    }
                }
            }
            if let Some((rows, seen)) = snapshot
                && let Ok(frames) = self.frames(rows, seen).await
            {
                let takes =
                    |newcomer: &Follower| frames.iter().all(|frame| newcomer.queue.send((frame.clone(), None)).is_ok());
                followers.extend(newcomers.into_iter().filter(takes));
            }
            if count >= BUSY_ROWS {
                timeout(LONGEST_PAUSE.min(PAUSE_PER_ROW * count as u32), self.awaited.notified()).await.ok();
            }
        }
    }

    async fn frames(&self, mut rows: Vec<Row<F>>, seen: Seen) -> Result<Vec<Bytes>, PeerError> {
        let mut frames = Vec::new();
        while rows.len() > ROWS_PER_PART {
            frames.push(self.frame(rows.split_off(rows.len() - ROWS_PER_PART), None)?);
            yield_now().await;
        }
        let tick = self.clock.now().tick;
        let doubt_left = self.registry.family().limit_doubt(Tick::NEVER) - tick;
        frames.push(self.frame(rows, Some(End { seen, tick, doubt_left }))?);
        Ok(frames)
    }

    fn frame(&self, rows: Vec<Row<F>>, end: Option<End>) -> Result<Bytes, PeerError> {
        encode(&Part { rows, end, stamp: self.clock.now_for_stamps().epoch_ms })
    }
}
