//! One node: its disk and clock, which outlast a crash, and its process, which does not.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use clap::Parser;
use futures_util::future::LocalBoxFuture;
use rollcall_node::naming::Naming;
use rollcall_node::topics::{TopicDirectory, TopicSettings};
use rollcall_node::{LogLevel, Node, NodeSettings, Surroundings, TimeOfDay};
use rollcall_peer::Network;
use rollcall_store::{LEVEL, Store};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tracing::level_filters::LevelFilter;

use crate::disk::SimulatedDisk;
use crate::wire::SimulatedWire;
use crate::world::{GRACE, World, pause};

const PORT: u16 = 7848;
/// Some day in 2027.
const EPOCH: Duration = Duration::from_secs(1_800_000_000);

#[derive(Parser)]
struct Settings {
    #[command(flatten)]
    node: NodeSettings,
    #[command(flatten)]
    topics: TopicSettings,
}

pub(crate) struct Server {
    pub(crate) node: Arc<Node>,
    pub(crate) naming: Arc<Naming>,
    pub(crate) topics: Arc<TopicDirectory>,
}

type Job = Box<dyn FnOnce(Rc<Server>) -> LocalBoxFuture<'static, ()>>;

pub(crate) struct Machine {
    pub(crate) name: String,
    /// How far its clock is ahead, in ms.
    pub(crate) skew: Arc<AtomicU64>,
    disk: RefCell<SimulatedDisk>,
    directory: TempDir,
    /// Set while it serves clients. Dropping it stops the process cleanly.
    inbox: RefCell<Option<mpsc::UnboundedSender<Job>>>,
}

impl Machine {
    pub(crate) fn new(number: usize) -> io::Result<Self> {
        // Checkpoints are real files, and syncing them would take most of the time.
        let directory = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new())?;
        let (skew, disk, inbox) = Default::default();
        Ok(Self { name: format!("node-{number}"), skew, disk, directory, inbox })
    }

    pub(crate) fn is_serving(&self) -> bool {
        self.inbox.borrow().is_some()
    }

    pub(crate) fn submit(&self, job: Job) {
        self.inbox.borrow().as_ref().map(|inbox| inbox.send(job));
    }

    pub(crate) fn stop(&self) {
        self.inbox.take();
    }

    /// Call it before the process is dropped, which would still write. Some of what was not synced survives.
    pub(crate) fn lose_power(&self) {
        self.disk.replace_with(|disk| disk.after_power_cut(fastrand::bool));
        self.stop();
    }

    pub(crate) fn wipe(&self) -> io::Result<()> {
        self.disk.take();
        std::fs::remove_dir_all(self.directory.path().join("checkpoints"))
    }

    /// What `rollcall serve` does, less the fronts.
    pub(crate) async fn run(&self, world: &World) -> turmoil::Result {
        let address = |machine: &Self| format!("{}:{PORT}", machine.name);
        let wire = Box::new(SimulatedWire::listen(PORT).await?);
        let network =
            Network { wire, address: address(self), seeds: world.machines.iter().map(address).collect(), level: LEVEL };
        let (disk, skew) = (self.disk.borrow().clone(), Arc::clone(&self.skew));
        let time_of_day =
            move || EPOCH + turmoil::sim_elapsed().unwrap_or_default() + Duration::from_millis(skew.load(Relaxed));
        let surroundings = Surroundings {
            store: Store::on_backend(disk, Some(network)).await?,
            checkpoints: Some(self.directory.path().join("checkpoints")),
            disk_blocks: false,
            time_of_day: TimeOfDay(Box::new(time_of_day)),
        };
        let settings = Settings::try_parse_from(["", &format!("--grace-period={}s", GRACE.as_secs())])?;
        let node = Node::start_in(surroundings, settings.node, LogLevel::new(LevelFilter::OFF, |_| ()))?;
        let (naming, topics) = (Naming::start(&node)?, TopicDirectory::start(&node, settings.topics)?);
        let server = Rc::new(Server { node: Arc::clone(&node), naming, topics });
        let serve = async {
            node.cluster().join().await;
            let (inbox, mut jobs) = mpsc::unbounded_channel();
            self.inbox.replace(Some(inbox));
            while let Some(job) = jobs.recv().await {
                tokio::task::spawn_local(job(Rc::clone(&server)));
            }
        };
        tokio::select! {
            () = serve => {}
            dismissal = node.cluster().dismissal() => return Err(dismissal.into()),
        }
        node.begin_stopping();
        if let Some(member) = node.store().member() {
            member.hand_over().await;
        }
        // The clients notice, and leave.
        pause(300..400).await;
        node.stop().await;
        Ok(())
    }
}
