//! Fuzz targets for Rollcall's parsers. None of them opens a socket or a file. `README.md` says what each one checks.

#![expect(clippy::unwrap_used, reason = "a panic is how a target reports a finding")]

mod checkpoints;
mod families;
mod grpc;
mod imports;
mod input;
mod listeners;
mod lookup;
mod parameters;
mod peers;

pub struct Target {
    pub name: &'static str,
    /// Panics on a finding. Says whether the parser took the input.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that the parser takes.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// The memory that even the shortest input may cost.
    pub spare_bytes: usize,
}

impl Target {
    const fn new(name: &'static str, check: fn(&[u8]) -> bool, seeds: fn() -> Vec<Vec<u8>>) -> Self {
        Self { name, check, seeds, spare_bytes: 1 << 20 }
    }
}

pub const TARGETS: [Target; 7] = [
    Target::new("grpc", grpc::check, grpc::seeds),
    Target::new("lookup", lookup::check, lookup::seeds),
    Target::new("parameters", parameters::check, parameters::seeds),
    Target::new("listeners", listeners::check, listeners::seeds),
    // An archive may unpack to 64 MiB.
    Target { spare_bytes: 64 << 20, ..Target::new("imports", imports::check, imports::seeds) },
    Target::new("peers", peers::check, peers::seeds),
    Target::new("checkpoints", checkpoints::check, checkpoints::seeds),
];

#[cfg(test)]
mod tests {
    /// A target whose seeds are refused would fuzz nothing but the refusal.
    #[test]
    fn every_seed_is_taken() {
        for target in super::TARGETS {
            for seed in (target.seeds)() {
                assert!((target.check)(&seed), "{} refuses {}", target.name, seed.escape_ascii());
            }
        }
    }
}
