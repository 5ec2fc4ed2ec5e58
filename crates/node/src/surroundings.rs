use std::path::{Path, PathBuf};

use rollcall_peer::Network;
use rollcall_store::{Store, StoreError};

use crate::clock::TimeOfDay;

/// What a node takes from the machine that it runs on. A simulation gives it others.
pub struct Surroundings {
    pub store: Store,
    /// The directory for checkpoints, if they are kept.
    pub checkpoints: Option<PathBuf>,
    /// Whether checkpoints are written on a thread of their own.
    pub disk_blocks: bool,
    pub time_of_day: TimeOfDay,
}

impl Surroundings {
    /// Without a data directory nothing is written, and there is no cluster.
    pub async fn real(place: Option<(&Path, Option<Network>)>) -> Result<Self, StoreError> {
        let checkpoints = place.as_ref().map(|(directory, _)| directory.join("checkpoints"));
        let store = match place {
            Some((directory, network)) => Store::open_in(directory, network).await?,
            None => Store::in_memory().await?,
        };
        Ok(Self { store, checkpoints, disk_blocks: true, time_of_day: TimeOfDay::default() })
    }
}
