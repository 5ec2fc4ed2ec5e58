//! CPU time and memory of processes, as the kernel counts them.

use std::time::Duration;
use std::{fs, io};

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

use crate::failure::Result;

/// Every reading is the sum over these processes.
pub(crate) struct Meter(pub(super) Vec<Pid>);

impl Meter {
    pub(crate) fn of_generator() -> Self {
        Self(vec![Pid::this()])
    }

    /// User plus kernel time of all threads, ended ones included. Unlike `/proc/PID/stat` it counts nanoseconds.
    pub(crate) fn cpu(&self) -> Result<Duration> {
        self.0.iter().map(|&pid| Ok(Duration::from(clock_getcpuclockid(pid)?.now()?))).sum()
    }

    /// User and kernel time, which the kernel tells apart only by sampling.
    pub(crate) fn ticks(&self) -> Result<[f64; 2]> {
        self.0.iter().try_fold([0.0; 2], |[user, kernel], pid| {
            let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
            let after_name = stat.rsplit(')').next().unwrap_or_default();
            let field =
                |place| after_name.split_whitespace().nth(place).and_then(|n| n.parse().ok()).unwrap_or(f64::NAN);
            Ok([user + field(11), kernel + field(12)])
        })
    }

    pub(crate) fn kernel_share_since(&self, before: [f64; 2]) -> Result<f64> {
        let [user, kernel] = self.ticks()?;
        Ok((kernel - before[1]) / (user - before[0] + kernel - before[1]))
    }

    /// The part of [`Self::cpu`] that a JVM's just-in-time compilers took.
    pub(crate) fn compiler_cpu(&self) -> Result<Duration> {
        let nanoseconds = |thread: Pid| {
            // A thread may end at any moment, and then counts for nothing.
            let read = |file| fs::read_to_string(format!("/proc/{thread}/task/{thread}/{file}")).ok();
            read("comm").filter(|name| name.contains("CompilerThre"))?;
            read("schedstat")?.split(' ').next()?.parse::<u64>().ok()
        };
        Ok(Duration::from_nanos(self.threads()?.into_iter().filter_map(nanoseconds).sum()))
    }

    pub(crate) fn resident_bytes(&self) -> Result<f64> {
        self.status_bytes("VmRSS:")
    }

    /// The most that was resident since [`Self::reset_peak`].
    pub(crate) fn peak_bytes(&self) -> Result<f64> {
        self.status_bytes("VmHWM:")
    }

    pub(crate) fn reset_peak(&self) -> Result<()> {
        Ok(self.0.iter().try_for_each(|pid| fs::write(format!("/proc/{pid}/clear_refs"), "5"))?)
    }

    pub(crate) fn open_descriptors(&self) -> Result<usize> {
        self.0.iter().map(|pid| Ok(fs::read_dir(format!("/proc/{pid}/fd"))?.count())).sum()
    }

    pub(super) fn threads(&self) -> Result<Vec<Pid>> {
        let mut threads = Vec::new();
        for pid in &self.0 {
            for entry in fs::read_dir(format!("/proc/{pid}/task"))? {
                threads.extend(entry?.file_name().to_string_lossy().parse().map(Pid::from_raw));
            }
        }
        Ok(threads)
    }

    fn status_bytes(&self, key: &str) -> Result<f64> {
        let bytes = |pid| {
            let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
            let kibibytes: f64 = status
                .lines()
                .find_map(|line| line.strip_prefix(key)?.trim_end_matches("kB").trim().parse().ok())
                .ok_or_else(|| io::Error::other(format!("process {pid} has ended")))?;
            Ok(kibibytes * 1024.0)
        };
        self.0.iter().map(bytes).sum()
    }
}
