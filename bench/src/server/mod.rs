//! A server under test: started on its own core in a temporary directory, and killed when dropped.

mod cores;
mod launch;
mod machine;
mod meter;

use std::cell::Cell;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::sleep;

pub(crate) use self::cores::Cores;
pub(crate) use self::launch::{Addresses, Guard, Launch, Product};
pub(crate) use self::machine::describe_machine;
pub(crate) use self::meter::Meter;
use crate::failure::{Failure, PATIENCE, Result, within};
use crate::tls::Tls;
use crate::trial::Background;
use crate::{nacos, token, web};

const LONGEST_START: Duration = Duration::from_secs(120);
const OUTPUT_FILE: &str = "output.log";

pub(crate) struct Server {
    // Declared first, so that the processes are gone before their directory is removed.
    processes: Vec<Process>,
    launch: Launch,
    cores: Cores,
    /// The node that new connections go to.
    facing: Cell<usize>,
    /// From the latest spawn until the ports answered.
    pub startup: Duration,
}

struct Process(Child);

impl Server {
    pub(crate) async fn start(launch: Launch, cores: Cores) -> Result<Self> {
        let mut server = Self { processes: Vec::new(), launch, cores, facing: Cell::new(0), startup: Duration::ZERO };
        token::forget();
        server.spawn().await?;
        if server.launch.guard != Guard::Open {
            token::obtain(server.addresses().http).await?;
        }
        Ok(server)
    }

    /// Puts a new and empty Rollcall in this one's place.
    pub(crate) async fn replace(&mut self, guard: Guard) -> Result<()> {
        self.processes.clear();
        *self = Self::start(Launch::plan(Product::Rollcall, self.program(), None)?.guarded(guard)?, self.cores).await?;
        Ok(())
    }

    /// Stops the server with SIGTERM, and starts it again on the same directory and ports.
    pub(crate) async fn restart(&mut self) -> Result<()> {
        for mut process in std::mem::take(&mut self.processes) {
            kill(process.pid(), Signal::SIGTERM)?;
            let exit = async {
                while process.0.try_wait()?.is_none() {
                    sleep(Duration::from_millis(10)).await;
                }
                Ok(())
            };
            within(PATIENCE, "stopping", exit).await?;
        }
        self.spawn().await
    }

    /// Keeps the server from running until it is resumed.
    pub(crate) async fn pause(self) -> Result<Self> {
        self.settle().await?;
        self.processes.iter().try_for_each(|process| kill(process.pid(), Signal::SIGSTOP))?;
        Ok(self)
    }

    /// Returns once the server has caught up with its timers.
    pub(crate) async fn resume(self) -> Result<Self> {
        token::forget();
        self.processes.iter().try_for_each(|process| kill(process.pid(), Signal::SIGCONT))?;
        self.settle().await?;
        Ok(self)
    }

    pub(crate) fn product(&self) -> Product {
        self.launch.product
    }

    /// The first of the server's programs.
    pub(crate) fn program(&self) -> &Path {
        &self.launch.programs[0].path
    }

    pub(crate) fn addresses(&self) -> Addresses {
        self.launch.nodes[self.facing.get()]
    }

    /// What its gRPC port takes.
    pub(crate) fn tls(&self) -> Option<&Tls> {
        self.launch.tls.as_ref()
    }

    /// Sends the connections that are made from now on to that node, counted round and round from 0.
    pub(crate) fn face(&self, node: usize) {
        self.facing.set(node % self.launch.nodes.len());
    }

    pub(crate) fn nodes(&self) -> usize {
        self.launch.nodes.len()
    }

    pub(crate) fn meter(&self) -> Meter {
        Meter(self.processes.iter().map(Process::pid).collect())
    }

    /// What the server's files take on the disk, its log among them.
    pub(crate) fn disk_bytes(&self) -> f64 {
        bytes_under(self.launch.directory.path()) as f64
    }

    pub(crate) fn lend_second_core(&self, lend: bool) -> Result<()> {
        self.meter().threads()?.into_iter().try_for_each(|thread| self.cores.place(thread, lend))
    }

    /// Waits until the server has worked off its backlog: 50 ms at under a fifth of its core, or 5 s at most.
    pub(crate) async fn settle(&self) -> Result<()> {
        const GLANCE: Duration = Duration::from_millis(50);
        let meter = self.meter();
        for _ in 0..100 {
            let cpu = meter.cpu()?;
            sleep(GLANCE).await;
            if meter.cpu()? - cpu < GLANCE / 5 {
                break;
            }
        }
        Ok(())
    }

    async fn spawn(&mut self) -> Result<()> {
        let output = File::create(self.launch.directory.path().join(OUTPUT_FILE))?;
        let began = Instant::now();
        for place in 0..self.launch.programs.len() {
            let (program, directory) = (&self.launch.programs[place], self.launch.directory.path());
            let child = Command::new("taskset")
                .args(["--cpu-list", &self.cores.list()])
                .arg(&program.path)
                .args(&program.arguments)
                .envs(program.environment.iter().cloned())
                .current_dir(directory)
                .stdin(Stdio::null())
                .stdout(output.try_clone()?)
                .stderr(output.try_clone()?)
                .spawn()
                .map_err(|error| Failure::Start(format!("taskset: {error}")))?;
            self.processes.push(Process(child));
            // r-nacos joins only a node that is up.
            if self.nodes() > 1 || self.processes.len() == self.launch.programs.len() {
                self.face(place);
                self.await_answers(began).await?;
            }
        }
        self.face(0);
        self.startup = began.elapsed();
        let pids: Vec<_> = self.processes.iter().map(|process| process.pid().to_string()).collect();
        eprintln!("  pid {}", pids.join(","));
        Ok(())
    }

    async fn await_answers(&mut self, began: Instant) -> Result<()> {
        while let Err(refusal) = within(PATIENCE, "a probe", self.probe()).await {
            self.check_running()?;
            if began.elapsed() > LONGEST_START {
                return Err(Failure::Start(refusal.to_string()));
            }
            // Polling at 1% of the time so far is exact enough and takes little from a slow starter. Nothing else
            // runs yet, and the runtime's own timer would round the pause up to a millisecond or two.
            std::thread::sleep(began.elapsed() / 100);
        }
        Ok(())
    }

    async fn probe(&self) -> Result<()> {
        let addresses = self.addresses();
        let path = match self.product() {
            // Its readiness route waits for an election, which naming on one node does not need.
            Product::RNacos if self.nodes() == 1 => "/nacos/v1/ns/operator/metrics",
            Product::Rollcall | Product::RNacos | Product::Nacos => "/nacos/v1/console/health/readiness",
            Product::Nsq => {
                web::connect(addresses.lookup_tcp).await?;
                answers(addresses.lookup_http, "/ping").await?;
                return answers(addresses.admin, "/ping").await;
            }
        };
        answers(addresses.http, path).await?;
        nacos::grpc::probe(self).await
    }

    fn check_running(&mut self) -> Result<()> {
        for process in &mut self.processes {
            if let Some(status) = process.0.try_wait()? {
                let output = fs::read_to_string(self.launch.directory.path().join(OUTPUT_FILE))?;
                return Err(Failure::Start(format!("{status}: {}", output.lines().last().unwrap_or_default())));
            }
        }
        Ok(())
    }
}

/// A file may be removed at any moment, and then counts for nothing.
fn bytes_under(path: &Path) -> u64 {
    let own = fs::metadata(path).map_or(0, |metadata| metadata.blocks() * 512);
    own + fs::read_dir(path).into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum::<u64>()
}

async fn answers(address: SocketAddr, path: &str) -> Result<()> {
    web::Client::connect(address, &Background::new().0).await?.get(path).await.map(drop)
}

impl Process {
    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Err(error) = self.0.kill().and_then(|()| self.0.wait()) {
            eprintln!("could not stop process {}: {error}", self.pid());
        }
    }
}
