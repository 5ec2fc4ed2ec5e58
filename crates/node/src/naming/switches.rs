//! The few of Nacos's run-time switches that mean something here.

use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::LeaseTimings;
use rollcall_store::{Key, Record, Table};
use serde::{Deserialize, Serialize};

use super::{Naming, NamingError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switches {
    /// Whether persistent instances are probed.
    pub probes: bool,
    /// This many probe results in a row change an instance's health, unless a failure leaves no doubt.
    pub results_to_flip: u32,
    pub udp_push: bool,
    /// Whether 1.x clients are told that they may leave out the body of a beat.
    pub light_beats: bool,
    /// How often an instance with no interval of its own is told to beat.
    pub beat_interval_ms: u32,
}

impl Default for Switches {
    fn default() -> Self {
        let beat_interval_ms = LeaseTimings::DEFAULT.interval.as_millis() as u32;
        Self { probes: true, results_to_flip: 3, udp_push: true, light_beats: true, beat_interval_ms }
    }
}

impl Record for Switches {
    const TABLE: Table = Table::new("naming-switches");
}

impl Naming {
    pub fn switches(&self) -> Switches {
        **self.switches.load()
    }

    pub async fn set_switches(&self, caller: &Caller, switches: Switches) -> Result<(), NamingError> {
        caller.require(Action::Write, Resource::Server)?;
        self.node.store().update(&Key::of(["all"]), |_| Ok::<_, NamingError>(Some(switches))).await?;
        self.node.audit(caller, SubjectKind::Server, &"switches".into(), format!("set {switches:?}"));
        Ok(())
    }
}
