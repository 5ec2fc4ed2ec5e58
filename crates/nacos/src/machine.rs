//! How busy the whole machine is, in the figures that Nacos has from the JVM.

use std::fs;

use parking_lot::Mutex;

/// What the JVM gives for a figure that the system does not have. Here that is any system without `/proc`.
const UNKNOWN: f64 = -1.0;

pub(crate) struct Usage {
    /// The share of all cores that was in use since the last reading, or for the first since the machine started.
    pub(crate) cpu: f64,
    /// The load average of the last minute.
    pub(crate) load: f64,
    /// The share that is not free.
    pub(crate) memory: f64,
}

#[derive(Default)]
pub(crate) struct Machine {
    /// The idle ticks and all ticks, at the last reading.
    ticks: Mutex<(f64, f64)>,
}

impl Machine {
    pub(crate) fn usage(&self) -> Usage {
        let read = |name| fs::read_to_string(format!("/proc/{name}")).unwrap_or_default();
        Usage {
            cpu: self.cpu(&read("stat")).unwrap_or(UNKNOWN),
            load: numbers_after("", &read("loadavg")).next().unwrap_or(UNKNOWN),
            memory: memory(&read("meminfo")).unwrap_or(UNKNOWN),
        }
    }

    fn cpu(&self, stat: &str) -> Option<f64> {
        // The fourth and fifth are idle time. Those after the eighth are counted in the first two already.
        let ticks: Vec<_> = numbers_after("cpu ", stat).take(8).collect();
        let (idle, all): (f64, f64) = (ticks.get(3..5)?.iter().sum(), ticks.iter().sum());
        let (idle_before, all_before) = std::mem::replace(&mut *self.ticks.lock(), (idle, all));
        let passed = all - all_before;
        Some(((passed - (idle - idle_before)) / passed.max(1.0)).clamp(0.0, 1.0))
    }
}

fn memory(meminfo: &str) -> Option<f64> {
    Some(1.0 - numbers_after("MemFree:", meminfo).next()? / numbers_after("MemTotal:", meminfo).next()?)
}

/// Those of the first line that starts with `label`.
fn numbers_after(label: &str, text: &str) -> impl Iterator<Item = f64> {
    let line = text.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default();
    line.split_whitespace().map_while(|word| word.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_worked_out_from_the_kernels_counts() {
        let machine = Machine::default();
        let (first, later) = ("cpu  10 0 15 70 5 0 0 0 9 0\ncpu0 1 1 1 1 1", "cpu  85 0 15 95 5 0 0 0 9 0");
        assert_eq!([first, later, later, ""].map(|stat| machine.cpu(stat)), [Some(0.25), Some(0.75), Some(0.0), None]);
        assert_eq!(["MemTotal:  800 kB\nMemFree:  200 kB\n", ""].map(memory), [Some(0.75), None]);
    }
}
