//! One core for the server and one for the generator.

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use crate::failure::{Failure, Result};

#[derive(Clone, Copy)]
pub(crate) struct Cores {
    server: usize,
    generator: usize,
    /// Servers always have both.
    shared: bool,
}

impl Cores {
    /// Takes the first and last core that this process may use, and moves the calling thread to the last.
    pub(crate) fn claim(shared: bool) -> Result<Self> {
        let caller = Pid::from_raw(0);
        let allowed = sched_getaffinity(caller)?;
        let mut cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true));
        let (Some(server), Some(generator)) = (cores.next(), cores.next_back()) else {
            return Err(Failure::Start("the benchmark needs two cores".into()));
        };
        pin(caller, &[generator])?;
        Ok(Self { server, generator, shared })
    }

    /// A new server's cores, as `taskset` takes them.
    pub(super) fn list(self) -> String {
        Vec::from_iter(self.of_server(false).iter().map(usize::to_string)).join(",")
    }

    fn of_server(self, on_both: bool) -> Vec<usize> {
        if on_both || self.shared { vec![self.server, self.generator] } else { vec![self.server] }
    }

    /// Puts a server's thread on the server's core, or on both.
    pub(super) fn place(self, thread: Pid, on_both: bool) -> Result<()> {
        match pin(thread, &self.of_server(on_both)) {
            // The thread has ended since it was listed.
            Err(Errno::ESRCH) => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}

fn pin(thread: Pid, cores: &[usize]) -> nix::Result<()> {
    let mut set = CpuSet::new();
    cores.iter().try_for_each(|&core| set.set(core))?;
    sched_setaffinity(thread, &set)
}
