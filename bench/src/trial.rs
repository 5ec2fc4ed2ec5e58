//! What a row's load is given: a running server, random names, and the ways of measuring.

use std::cell::{Cell, RefCell};
use std::iter::repeat_with;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::task::coop::unconstrained;

use crate::failure::{Failure, PATIENCE, Result, within};
use crate::options::Options;
use crate::server::Server;

/// How many clients a request row runs at once, and how many steps of any set-up are in flight.
pub(crate) const CALLERS: usize = 64;

/// Load that comes before a measured window, so that it starts with filled caches and grown buffers.
const PRIMING: Duration = Duration::from_millis(250);

/// A JVM is warm once its compilers take less than this share of its CPU time.
const WARM_COMPILER_SHARE: f64 = 0.05;

/// The figures of each run, in the order and units of the row's `figures`.
pub(crate) type Runs = Vec<Vec<f64>>;

pub(crate) struct Trial<'a> {
    pub server: &'a mut Server,
    pub options: &'a Options,
    /// How many runs to make on this server.
    pub runs: usize,
    pub seeds: RefCell<fastrand::Rng>,
    pub background: Background,
    /// New gRPC connections say that they take compressed messages, as the Java and Python SDKs do.
    pub accepts_gzip: bool,
}

/// A client of a request row: each call makes one request and checks its answer.
pub(crate) trait Caller: AsyncFnMut() -> Result<()> {}

impl<F: AsyncFnMut() -> Result<()>> Caller for F {}

/// What one window of back-to-back requests achieved.
pub(crate) struct Window {
    operations: f64,
    elapsed: Duration,
    server_cpu: Duration,
}

impl Window {
    pub(crate) fn cpu_per_operation(&self) -> f64 {
        self.server_cpu.as_secs_f64() / self.operations
    }

    pub(crate) fn rate(&self) -> f64 {
        self.operations / self.elapsed.as_secs_f64()
    }
}

impl Trial<'_> {
    /// A new generator, whose numbers follow from the row's seed.
    pub(crate) fn rng(&self) -> fastrand::Rng {
        self.seeds.borrow_mut().fork()
    }

    /// Warms a JVM with `run`, then makes the measured runs.
    pub(crate) async fn repeat(&self, mut run: impl AsyncFnMut() -> Result<Vec<f64>>) -> Result<Runs> {
        if self.server.product().is_jvm() {
            self.warm(&mut run).await?;
        }
        let mut runs = Vec::new();
        for _ in 0..self.runs {
            runs.push(run().await?);
        }
        Ok(runs)
    }

    /// The JVM gets both cores meanwhile, or its compilers would starve behind its request threads.
    async fn warm(&self, run: &mut impl AsyncFnMut() -> Result<Vec<f64>>) -> Result<()> {
        let (began, meter) = (Instant::now(), self.server.meter());
        self.server.lend_second_core(true)?;
        while began.elapsed() < self.options.warm_up {
            let (cpu, compiling) = (meter.cpu()?, meter.compiler_cpu()?);
            run().await?;
            let share = meter.compiler_cpu()?.saturating_sub(compiling).div_duration_f64(meter.cpu()? - cpu);
            if share < WARM_COMPILER_SHARE || began.elapsed() >= self.options.warm_up {
                eprintln!("  warmed for {:.1?}; compilers at {:.0}% of its CPU", began.elapsed(), share * 100.0);
                break;
            }
        }
        self.server.lend_second_core(false)
    }

    /// Runs a request row: every caller sends its next request as soon as it has checked the last.
    pub(crate) async fn saturate(
        &self,
        callers: impl Iterator<Item: Caller>,
        figure: fn(&Window) -> f64,
    ) -> Result<Runs> {
        let callers = &mut callers.collect::<Vec<_>>();
        self.window(callers, PRIMING).await?;
        self.repeat(async || {
            let (meter, ticks) = (self.server.meter(), self.server.meter().ticks()?);
            let window = self.window(callers, self.options.duration).await?;
            let (busy, kernel) = (window.server_cpu.div_duration_f64(window.elapsed), meter.kernel_share_since(ticks)?);
            eprintln!(
                "  {:.0}/s; server {:.0}% busy, {:.0}% of that in the kernel",
                window.rate(),
                busy * 1e2,
                kernel * 1e2
            );
            Ok(vec![figure(&window)])
        })
        .await
    }

    async fn window(&self, callers: &mut [impl Caller], length: Duration) -> Result<Window> {
        let (began, cpu) = (Instant::now(), self.server.meter().cpu()?);
        let loops = callers.iter_mut().map(|caller| async move {
            let mut operations = 0.0;
            loop {
                caller().await?;
                operations += 1.0;
                if began.elapsed() >= length {
                    return Ok(operations);
                }
            }
        });
        let counts = within(length + PATIENCE, "a run", all_at_once(loops)).await?;
        let server_cpu = self.server.meter().cpu()? - cpu;
        Ok(Window { operations: counts.iter().sum(), elapsed: began.elapsed(), server_cpu })
    }
}

/// Runs set-up steps, [`CALLERS`] at a time, and returns their results in order.
pub(crate) async fn gather<T>(steps: impl IntoIterator<Item: Future<Output = Result<T>>>) -> Result<Vec<T>> {
    within(3 * PATIENCE, "setting up", stream::iter(steps).buffered(CALLERS).try_collect()).await
}

/// Runs all steps together until the first failure, and returns their results in any order.
pub(crate) async fn all_at_once<T>(steps: impl IntoIterator<Item: Future<Output = Result<T>>>) -> Result<Vec<T>> {
    // All steps are one task. Once it had spent its budget, each of thousands would be polled in vain on every turn.
    unconstrained(steps.into_iter().collect::<stream::FuturesUnordered<_>>().try_collect()).await
}

pub(crate) fn random_name(rng: &mut fastrand::Rng, prefix: &str) -> String {
    prefix.chars().chain(repeat_with(|| rng.digit(36)).take(8)).collect()
}

/// Spawns the tasks that keep connections going. The first of them to fail ends the row.
#[derive(Clone)]
pub(crate) struct Background {
    faults: mpsc::UnboundedSender<Failure>,
    excused: Rc<Cell<bool>>,
}

/// Aborts its task when dropped.
pub(crate) struct Task(JoinHandle<()>);

impl Background {
    pub(crate) fn new() -> (Self, mpsc::UnboundedReceiver<Failure>) {
        let (faults, receiver) = mpsc::unbounded_channel();
        (Self { faults, excused: Rc::default() }, receiver)
    }

    /// The connections that were made so far are about to be cut off, which is no fault.
    pub(crate) fn excuse_all(&mut self) {
        std::mem::take(&mut self.excused).set(true);
    }

    /// The task ends with `work`, or when the handle is dropped.
    pub(crate) fn spawn(&self, work: impl Future<Output = Result<()>> + 'static) -> Task {
        let Self { faults, excused } = self.clone();
        Task(tokio::task::spawn_local(async move {
            if let Err(failure) = work.await
                && !excused.get()
            {
                // Nobody listens once the row is over.
                faults.send(failure).ok();
            }
        }))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
