//! Draws a run from its seed: the cluster, its clients, and a few episodes of trouble with calm between them.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::task::spawn_local;
use turmoil::Sim;

use crate::history::{History, Kind, Millis};
use crate::machine::Machine;
use crate::world::{GRACE, SUBJECTS, World};
use crate::{consumers, counter, providers};

const TICK: Millis = 10;
const LATENCY: Duration = Duration::from_millis(20);
const GRACE_MS: Millis = GRACE.as_millis() as Millis;
/// For a dial that a fault has swallowed to time out, and for an election after that.
const TIME_TO_MEET: Millis = 9_000;
const TIME_TO_START: Millis = 40_000;

struct Run<'a> {
    sim: Sim<'a>,
    world: Rc<World>,
}

pub(crate) fn run(seed: u64) -> History {
    fastrand::seed(seed);
    let mut run = match Run::new(seed) {
        Ok(run) => run,
        Err(error) => return History { mishaps: vec![(0, error.to_string())], ..History::default() },
    };
    let outcome = run.play();
    run.world.insist(outcome);
    History { end: run.world.now.get(), ..run.world.history.take() }
}

impl Run<'_> {
    fn new(seed: u64) -> turmoil::Result<Self> {
        let nodes = if fastrand::u8(..5) == 0 { 5 } else { 3 };
        let machines = (0..nodes).map(Machine::new).collect::<Result<_, _>>()?;
        let world =
            Rc::new(World { machines, history: RefCell::default(), now: Cell::new(0), churning: Cell::new(true) });
        let mut sim = turmoil::Builder::new()
            .rng_seed(seed)
            .tick_duration(Duration::from_millis(TICK))
            .simulation_duration(Duration::MAX)
            .max_message_latency(LATENCY)
            .tcp_capacity(4096)
            .enable_random_order()
            .build();
        for (node, machine) in world.machines.iter().enumerate() {
            machine.skew.store(fastrand::u64(..120_000), Relaxed);
            let world = Rc::clone(&world);
            sim.host(&*machine.name, move || {
                let world = Rc::clone(&world);
                async move { world.machines[node].run(&world).await }
            });
        }
        sim.client("clients", start_clients(Rc::clone(&world)));
        Ok(Self { sim, world })
    }

    fn play(&mut self) -> turmoil::Result {
        self.trouble(|_| Ok(()))?;
        for _ in 0..3 {
            self.pass(1_500..4_000)?;
            match fastrand::u8(..12) {
                0 => self.trouble(Self::wipe)?,
                1 => self.trouble(Self::restart_in_turn)?,
                2 => self.long_partition()?,
                _ => self.trouble(Self::mixed_faults)?,
            }
        }
        self.world.churning.set(false);
        self.pass(GRACE_MS + 7_000..GRACE_MS + 8_000)
    }

    fn pass(&mut self, span: Range<Millis>) -> turmoil::Result {
        for _ in 0..fastrand::u64(span).div_ceil(TICK) {
            self.sim.step()?;
            self.world.now.set(self.world.now.get() + TICK);
        }
        Ok(())
    }

    fn note(&self, fault: String) {
        self.world.history.borrow_mut().faults.push((self.world.now.get(), fault));
    }

    fn any_node(&self) -> usize {
        fastrand::usize(..self.world.machines.len())
    }

    fn name(&self, node: usize) -> String {
        self.world.machines[node].name.clone()
    }

    /// Lets `faults` do their work, mends everything, and waits until the nodes have met again.
    fn trouble(&mut self, faults: impl FnOnce(&mut Self) -> turmoil::Result) -> turmoil::Result {
        let began = self.world.now.get();
        faults(self)?;
        self.mend_the_network();
        self.start_the_stopped()?;
        self.pass(TIME_TO_MEET..TIME_TO_MEET + 1)?;
        self.world.history.borrow_mut().troubles.push(began..self.world.now.get());
        Ok(())
    }

    fn start_the_stopped(&mut self) -> turmoil::Result {
        let deadline = self.world.now.get() + TIME_TO_START;
        while !self.world.machines.iter().all(Machine::is_serving) {
            self.start(self.any_node());
            self.pass(10..400)?;
            if self.world.now.get() > deadline {
                return Err("a node never became ready".into());
            }
        }
        Ok(())
    }

    fn start(&mut self, node: usize) {
        if !self.sim.is_host_running(self.name(node)) {
            self.note(format!("node {node} starts"));
            self.sim.bounce(self.name(node));
        }
    }

    fn crash(&mut self, node: usize) {
        self.note(format!("node {node} loses power"));
        self.world.machines[node].lose_power();
        self.sim.crash(self.name(node));
    }

    fn stop(&self, node: usize) {
        self.note(format!("node {node} is told to stop"));
        self.world.machines[node].stop();
    }

    fn wipe(&mut self) -> turmoil::Result {
        let node = self.any_node();
        self.crash(node);
        self.note(format!("node {node} is wiped"));
        self.world.machines[node].wipe()?;
        self.pass(0..6_000)
    }

    fn restart_in_turn(&mut self) -> turmoil::Result {
        (0..self.world.machines.len()).try_for_each(|node| {
            self.stop(node);
            self.start_the_stopped()
        })
    }

    fn long_partition(&mut self) -> turmoil::Result {
        let began = self.world.now.get();
        let span = fastrand::u64(GRACE_MS..GRACE_MS + 10_000);
        self.world.history.borrow_mut().long_troubles.push(began..began + span + TIME_TO_MEET);
        self.trouble(|run| {
            run.break_the_network();
            run.pass(span..span + 1)
        })
    }

    /// They are over well within the grace period.
    fn mixed_faults(&mut self) -> turmoil::Result {
        let (mut network_is_whole, count) = (true, fastrand::u64(1..=4));
        for _ in 0..count {
            let node = self.any_node();
            match fastrand::u8(..10) {
                0..=2 if std::mem::take(&mut network_is_whole) => self.break_the_network(),
                0..=2 => self.start(node),
                3..6 => self.crash(node),
                6 => (0..self.world.machines.len()).for_each(|node| self.crash(node)),
                7 => self.stop(node),
                8 => (0..self.world.machines.len()).for_each(|node| self.stop(node)),
                _ => {
                    let skew = fastrand::u64(..120_000);
                    self.note(format!("the clock of node {node} is set {skew} ms ahead"));
                    self.world.machines[node].skew.store(skew, Relaxed);
                }
            }
            self.pass(0..8_000 / count)?;
        }
        Ok(())
    }

    fn break_the_network(&mut self) {
        let nodes = self.world.machines.len();
        let mut order: Vec<_> = (0..nodes).collect();
        fastrand::shuffle(&mut order);
        let (near, far) = order.split_at(fastrand::usize(1..=nodes / 2));
        // Sometimes the two sides still have a friend in common.
        let far = &far[usize::from(fastrand::u8(..4) == 0)..];
        let (how, delay) = (fastrand::usize(..4), Duration::from_millis(fastrand::u64(100..1_500)));
        let words = ["are cut from", "cannot send to", "hear nothing from", &format!("are {delay:?} from")];
        self.note(format!("nodes {near:?} {} {far:?}", words[how]));
        for (a, b) in near.iter().flat_map(|&a| far.iter().map(move |&b| (a, b))) {
            let (a, b) = (self.name(a), self.name(b));
            match how {
                0 => self.sim.partition(a, b),
                1 => self.sim.partition_oneway(a, b),
                2 => self.sim.hold(a, b),
                _ => self.sim.set_link_latency(a, b, delay),
            }
        }
    }

    fn mend_the_network(&mut self) {
        self.note("the network is whole".into());
        for (a, b) in (0..self.world.machines.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            self.sim.release(self.name(a), self.name(b));
            self.sim.repair(self.name(a), self.name(b));
            self.sim.set_link_latency(self.name(a), self.name(b), LATENCY.mul_f64(fastrand::f64()));
        }
    }
}

async fn start_clients(world: Rc<World>) -> turmoil::Result {
    use Kind::{Connection, Lease, Nsqd, NsqdEverywhere};
    for kind in [Connection, Connection, Connection, Connection, Lease, Lease, Lease, Nsqd, NsqdEverywhere] {
        spawn_local(providers::provide(Rc::clone(&world), kind));
    }
    let homes = (0..world.machines.len()).map(Some).chain([None]);
    for (number, (home, subject)) in
        homes.flat_map(|home| (0..SUBJECTS).map(move |subject| (home, subject))).enumerate()
    {
        spawn_local(consumers::consume(Rc::clone(&world), number, subject, home));
    }
    for padding in [0, if fastrand::u8(..10) == 0 { 200_000 } else { 0 }] {
        spawn_local(counter::count(Rc::clone(&world), padding));
    }
    std::future::pending().await
}
