use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rollcall_registry::journal::Actor;
use rollcall_registry::services::{Instance, InstanceKey, Metadata, Retention, ServiceKey, Services};
use rollcall_registry::{Address, Doubt, NodeId, Registry, Row, Rules};
use tempfile::TempDir;

use super::{Checkpointer, load};
use crate::Clock;

const MINUTE: Duration = Duration::from_secs(60);

struct Rig {
    path: PathBuf,
    clock: Arc<Clock>,
    registry: Arc<Registry<Services>>,
    checkpointer: Checkpointer<Services>,
    _directory: TempDir,
}

fn service() -> ServiceKey {
    ServiceKey::new("", "g", "s").unwrap()
}

impl Rig {
    fn new() -> Self {
        let directory = TempDir::new().unwrap();
        let (path, clock) = (directory.path().join("services"), Arc::new(Clock::start(Default::default())));
        let family = Services::new(Retention { empty_service: MINUTE, orphaned_override: MINUTE }, Doubt::default());
        let rules =
            Rules { node: NodeId(1), run: 1, grace_period: MINUTE, push_delay: Duration::ZERO, checkpointed: true };
        let registry = Arc::new(Registry::new(family, rules, Arc::default(), || ()));
        let checkpointer = Checkpointer::new(path.clone(), registry.clone(), clock.clone(), Doubt::default());
        Self { path, clock, registry, checkpointer, _directory: directory }
    }

    /// Registers and deregisters, saves, and returns the size of the file.
    fn save(&mut self, added: impl IntoIterator<Item = u16>, removed: impl IntoIterator<Item = u16>) -> u64 {
        for port in added {
            let instance = Instance::new(InstanceKey::new("::1", port, "").unwrap(), Metadata::default());
            self.registry.register_lease(&service(), instance, self.clock.now()).unwrap();
        }
        for port in removed {
            self.registry.deregister_lease(&service(), &Address::new("::1", port), || Actor::Server, self.clock.now());
        }
        self.checkpointer.save();
        fs::metadata(&self.path).unwrap().len()
    }

    /// The ports in the file, and whether it is whole.
    fn load(&self, later: Duration) -> Option<(Vec<u16>, bool)> {
        let saved = load::<Services>(&self.path, self.clock.now() + later, 5 * MINUTE)?;
        Some((saved.rows.iter().filter_map(Row::address).map(|address| address.port).collect(), saved.whole))
    }
}

#[test]
fn removals_are_kept_and_an_old_checkpoint_is_ignored() {
    let mut rig = Rig::new();
    rig.save([1, 2, 3], []);
    rig.save([4], [2]);
    assert_eq!(rig.load(4 * MINUTE), Some((vec![1, 3, 4], true)));
    assert_eq!(rig.load(6 * MINUTE), None);
}

#[test]
fn a_change_costs_the_same_in_a_large_registry_and_the_file_stays_bounded() {
    let mut rig = Rig::new();
    let full = rig.save(0..10_000, []);
    assert!(rig.save([10_000], []) - full < 200);
    let sizes: Vec<_> = (0..6).flat_map(|_| [rig.save([], 0..10_000), rig.save(0..10_000, [])]).collect();
    assert!(sizes.iter().all(|&size| size < 4 * full), "{sizes:?} beside {full}");
    assert_eq!(rig.load(Duration::ZERO), Some(((0..=10_000).collect(), true)));
}

#[test]
fn the_file_is_not_rewritten_for_growing_and_shrinks_after_a_peak() {
    let mut rig = Rig::new();
    let usual = rig.save(0..100, []);
    assert!(rig.save(100..20_000, []) > 100 * usual);
    let file = fs::metadata(&rig.path).unwrap().ino();
    rig.save([], []);
    assert_eq!(fs::metadata(&rig.path).unwrap().ino(), file);
    rig.save([], 100..20_000);
    assert!(rig.save([], []) < 2 * usual);
    assert_eq!(rig.load(Duration::ZERO), Some(((0..100).collect(), true)));
}

#[test]
fn a_torn_or_damaged_file_gives_what_came_before_the_fault() {
    let mut rig = Rig::new();
    let first = rig.save([1], []) as usize;
    rig.save([2], []);
    let intact = fs::read(&rig.path).unwrap();
    for at in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[at] ^= 0x10;
        for (damaged, whole) in [(&flipped[..], false), (&intact[..at], at == first)] {
            fs::write(&rig.path, damaged).unwrap();
            assert_eq!(rig.load(Duration::ZERO), (at >= first).then(|| (vec![1], whole)), "at byte {at}");
        }
    }
}
