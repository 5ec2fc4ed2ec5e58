//! A snapshot on its way to another node, in chunks. Neither end has more than one of them in memory.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use openraft::type_config::alias::SnapshotOf;
use rollcall_peer::{Channel, PeerError, Peers, SILENCE};
use serde::{Deserialize, Serialize};

use super::format::{Applied, Ballot};
use super::{Engine, Raft, Snapshot, Types, Vote, time_for};
use crate::StoreError;
use crate::disk::{Disk, INCOMING};

pub(crate) const NAME: &str = "raft-snapshot";
const CHUNK_BYTES: usize = 1 << 20;
/// The receiver writes each chunk before it asks for the next.
const TIME_FOR_A_CHUNK: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    vote: Ballot,
    applied: Applied,
}

/// Addresses and their stored rows. An empty chunk is the last.
type Chunk = Vec<(Bytes, Bytes)>;
type Job = Box<dyn FnOnce(&Disk) -> Result<(), StoreError> + Send>;

fn broken(error: StoreError) -> PeerError {
    io::Error::from(error).into()
}

/// Returns the other node's vote once it has installed the snapshot, or declined it.
pub(super) async fn send(
    peers: &Peers,
    node: u64,
    vote: Vote,
    whole: SnapshotOf<Types, Snapshot>,
) -> Result<Vote, PeerError> {
    let Snapshot { revision, mut rows } = whole.snapshot;
    let offer = Offer { vote: vote.into(), applied: Applied::new(&whole.meta, revision) };
    let (mut channel, mut sent) = (peers.stream(node, NAME, &offer).await?, 0);
    loop {
        channel.receive::<()>(TIME_FOR_A_CHUNK).await?;
        let (mut chunk, full) = (Chunk::new(), sent + CHUNK_BYTES);
        while sent < full
            && let Some((address, stored)) = rows.next().transpose().map_err(broken)?
        {
            sent += address.len() + stored.len();
            chunk.push((address.into(), stored.into()));
        }
        channel.send(&chunk).await?;
        if chunk.is_empty() {
            return Ok(channel.receive::<Ballot>(TIME_FOR_A_CHUNK + time_for(sent)).await?.into());
        }
    }
}

/// Gathers the rows in a table of their own, and hands that to Raft. Only one may run at a time.
pub(crate) async fn receive(engine: &Engine, raft: Raft, offer: Offer, channel: &mut Channel) -> Result<(), PeerError> {
    let disk = &engine.state.disk;
    let write = |job: Job| {
        let disk = disk.clone();
        async move { engine.writer.run(move || job(&disk).and(disk.health())).await.map_err(broken) }
    };
    write(Box::new(restart)).await?;
    loop {
        channel.send(&()).await?;
        let chunk: Chunk = channel.receive(SILENCE).await?;
        if chunk.is_empty() {
            break;
        }
        write(Box::new(move |disk| stage(disk, &chunk))).await?;
    }
    let snapshot = Snapshot::incoming(disk, offer.applied.revision).map_err(broken)?;
    let whole = SnapshotOf::<Types, Snapshot> { meta: offer.applied.position().map_err(broken)?, snapshot };
    let response = raft.install_full_snapshot(offer.vote.into(), whole).await.map_err(io::Error::other)?;
    write(Box::new(restart)).await?;
    channel.send(&Ballot::from(response.vote)).await
}

fn restart(disk: &Disk) -> Result<(), StoreError> {
    disk.write_lazily(|transaction| {
        transaction.delete_table(INCOMING)?;
        Ok(transaction.open_table(INCOMING).map(drop)?)
    })
}

fn stage(disk: &Disk, chunk: &Chunk) -> Result<(), StoreError> {
    disk.write(|transaction| {
        let mut rows = transaction.open_table(INCOMING)?;
        Ok(chunk.iter().try_for_each(|(address, stored)| rows.insert(&address[..], &stored[..]).map(drop))?)
    })
}
