use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use rollcall_access::Caller;
use rollcall_net::Tasks;
use rollcall_registry::journal::{Actor, Event, Journal, SubjectKind};
use rollcall_registry::{Doubt, Ending, Family, Name, NodeId, Now, Registry, Rules, Tick};
use rollcall_store::{Store, StoreError};
use tokio::sync::Notify;

use crate::checkpoint::{self, Checkpointer};
use crate::cluster::Cluster;
use crate::{Clock, LogLevel, NodeSettings, Requests, Surroundings, replica};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("cannot make the directory {}: {cause}", .path.display())]
    Directory { path: PathBuf, cause: io::Error },
}

/// What every part of one server shares: the clock, the journal, the store and the background tasks.
#[derive(Debug)]
pub struct Node {
    settings: NodeSettings,
    log_level: LogLevel,
    clock: Arc<Clock>,
    journal: Arc<Journal>,
    store: Store,
    cluster: Arc<Cluster>,
    /// See [`Rules::run`].
    run: u64,
    disk_blocks: bool,
    tasks: Tasks,
    checkpoints: Option<PathBuf>,
    ran_before: bool,
    stopping: AtomicBool,
    requests: Requests,
}

/// The journal's name for a caller.
pub fn operator(caller: &Caller) -> Actor {
    Actor::operator(caller.address(), caller.user())
}

impl Node {
    /// A standalone server. Without a data directory nothing is written.
    pub async fn start(
        settings: NodeSettings,
        data_dir: Option<&Path>,
        log_level: LogLevel,
    ) -> Result<Arc<Self>, StartError> {
        Self::start_in(Surroundings::real(data_dir.map(|directory| (directory, None))).await?, settings, log_level)
    }

    /// In a cluster, host every family next, and then call [`Cluster::join`].
    pub fn start_in(
        Surroundings { store, checkpoints, disk_blocks, time_of_day }: Surroundings,
        settings: NodeSettings,
        log_level: LogLevel,
    ) -> Result<Arc<Self>, StartError> {
        let ran_before = checkpoints.as_ref().is_some_and(|path| path.exists());
        if let Some(path) = &checkpoints {
            std::fs::create_dir_all(path).map_err(|cause| StartError::Directory { path: path.clone(), cause })?;
        }
        let (clock, tasks) = (Arc::new(Clock::start(time_of_day)), Tasks::default());
        let running = Arc::clone(&clock);
        tasks.spawn_until_stopped(async move { running.keep_going().await });
        let (journal, stopping, requests) = Default::default();
        let cluster = Arc::new(Cluster::new(store.clone()));
        let run = cluster.peers().map_or_else(|| fastrand::u64(..), |peers| peers.view(|view| view.own.run));
        let node = Self {
            settings,
            log_level,
            clock,
            journal,
            store,
            cluster,
            run,
            disk_blocks,
            tasks,
            checkpoints,
            ran_before,
            stopping,
            requests,
        };
        Ok(Arc::new(node))
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn now(&self) -> Now {
        self.clock.now()
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn settings(&self) -> &NodeSettings {
        &self.settings
    }

    pub fn log_level(&self) -> &LogLevel {
        &self.log_level
    }

    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    pub fn requests(&self) -> &Requests {
        &self.requests
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// For background work that has to go on until the fronts have stopped.
    pub fn tasks(&self) -> &Tasks {
        &self.tasks
    }

    /// Journals what a caller did, among the entries that no storm pushes out.
    pub fn audit(&self, caller: &Caller, kind: SubjectKind, subject: &Name, what: impl Into<Box<str>>) {
        self.journal.record(self.now(), kind, subject, operator(caller), Event::Action(what.into()));
    }

    /// Makes a family's registry from its checkpoint, and runs its timers, checkpoints and replication until the node
    /// stops.
    ///
    /// `name` names the checkpoint file. `do_chore` must not block, and in a cluster only the leader calls it.
    pub fn host<F: Family>(
        &self,
        name: &str,
        family: impl FnOnce(Doubt) -> F,
        do_chore: impl Fn(F::Chore) + Send + 'static,
    ) -> Arc<Registry<F>> {
        let NodeSettings { grace_period, push_delay, checkpoint_max_age, override_retention, .. } = self.settings;
        let path = self.checkpoints.as_ref().map(|directory| directory.join(name));
        let saved = path.as_deref().and_then(|path| checkpoint::load::<F>(path, self.now(), checkpoint_max_age));
        let now = self.now();
        let doubt = match saved.as_ref().filter(|saved| saved.whole) {
            Some(saved) => Doubt { until: now.tick + (saved.mark.doubt.until - saved.mark.tick), ..saved.mark.doubt },
            None => Doubt { until: now.tick + grace_period, ran_before: self.ran_before },
        };

        let alarm = Arc::new(Notify::new());
        let ringing = Arc::clone(&alarm);
        let rules = Rules {
            node: NodeId(self.store.node_id()),
            run: self.run,
            grace_period,
            push_delay,
            checkpointed: path.is_some(),
        };
        let registry =
            Arc::new(Registry::new(family(doubt), rules, self.journal.clone(), move || ringing.notify_one()));
        if let Some(saved) = saved {
            tracing::info!(checkpoint = name, rows = saved.rows.len(), "restored, as provisional records");
            saved.rows.into_iter().for_each(|row| registry.restore(row, saved.mark.tick, now));
        }
        if let Some(path) = path {
            let checkpointer = Checkpointer::new(path, Arc::clone(&registry), Arc::clone(&self.clock), doubt);
            self.tasks.spawn(checkpointer.run(self.disk_blocks, self.tasks.stopping()));
        }
        if let Some(peers) = self.cluster.peers() {
            self.cluster.add_streams(replica::start(name, Arc::clone(&registry), Arc::clone(&self.clock), peers));
        }
        let cluster = Arc::clone(&self.cluster);
        let do_chore = move |chore| {
            if cluster.may_tidy(override_retention) {
                do_chore(chore);
            }
        };
        self.tasks.spawn_until_stopped(fire_timers(Arc::clone(&registry), Arc::clone(&self.clock), alarm, do_chore));
        registry
    }

    /// Why a connection made at `connected` has really ended, given how it looked to its front.
    pub fn blame(&self, connected: Tick, apparent: Ending) -> Ending {
        if self.is_stopping() {
            Ending::ServerStopped
        } else if apparent == Ending::Closed && self.clock.stalled_since(connected) {
            Ending::ServerStalled
        } else if apparent == Ending::Silent && self.cluster.is_isolated() {
            Ending::CutOff
        } else {
            apparent
        }
    }

    /// Whether the data directory has been served from before.
    pub fn ran_before(&self) -> bool {
        self.ran_before
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// Call this before the fronts close their connections, so that the records of those are kept.
    pub fn begin_stopping(&self) {
        self.stopping.store(true, SeqCst);
    }

    /// Writes the last checkpoints and closes the store.
    pub async fn stop(&self) {
        self.tasks.stop().await;
        self.store.shutdown().await;
    }
}

async fn fire_timers<F: Family>(
    registry: Arc<Registry<F>>,
    clock: Arc<Clock>,
    alarm: Arc<Notify>,
    do_chore: impl Fn(F::Chore),
) {
    loop {
        tokio::select! {
            biased;
            () = clock.sleep_until(registry.deadline()) => {
                registry.advance(clock.now()).into_iter().for_each(&do_chore);
                tokio::task::yield_now().await;
            }
            () = alarm.notified() => {}
        }
    }
}
