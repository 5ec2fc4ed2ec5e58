//! The hardware that the servers run on.

use std::fs;

use crate::failure::Result;

/// As in "2 cores of AMD EPYC 9654 and 24 GiB, under Linux 6.1".
pub(crate) fn describe_machine() -> Result<String> {
    let (processors, memory) = (fs::read_to_string("/proc/cpuinfo")?, fs::read_to_string("/proc/meminfo")?);
    let cores = values(&processors, "processor").count();
    let model = values(&processors, "model name").next().unwrap_or(std::env::consts::ARCH);
    let kibibytes = values(&memory, "MemTotal").find_map(|text| text.trim_end_matches(" kB").parse().ok());
    let gibibytes = kibibytes.unwrap_or(f64::NAN) / f64::from(1 << 20);
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let version = Vec::from_iter(release.trim().split('.').take(2)).join(".");
    Ok(format!("{cores} cores of {model} and {gibibytes:.0} GiB, under Linux {version}"))
}

fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(key)?.split_once(':')?.1.trim()))
}
