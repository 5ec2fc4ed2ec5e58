//! Counts for charts and alerts.

use std::time::Duration;

use super::{Instance, Services};
use crate::{Subject, Tick};

/// Of one service or of many. Each instance is healthy, unhealthy or offline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vitals {
    pub services: usize,
    /// Services that have instances or subscribers, and no instance that is healthy and online.
    pub unavailable_services: usize,
    pub healthy: usize,
    pub unhealthy: usize,
    pub offline: usize,
    /// Records that are served while their client is awaited.
    pub provisional: usize,
    /// Those that this node holds.
    pub subscriptions: usize,
    /// Subscriptions that have not acknowledged the newest change.
    pub lagging: usize,
    pub longest_lag: Duration,
}

impl Vitals {
    pub fn of(subject: &Subject<Services>, now: Tick) -> Self {
        let mut vitals = Self { services: subject.state.kind().is_some().into(), ..Self::default() };
        for host in subject.hosts() {
            *match *host.instance {
                Instance { enabled: false, .. } => &mut vitals.offline,
                Instance { healthy: false, .. } => &mut vitals.unhealthy,
                _ => &mut vitals.healthy,
            } += 1;
        }
        vitals.provisional = subject.records_in_force().filter(|record| record.is_provisional()).count();
        for subscription in subject.subscriptions() {
            vitals.subscriptions += 1;
            if let Some(since) = subscription.behind_since(subject.version(), subject.state.changed_at) {
                vitals.lagging += 1;
                vitals.longest_lag = vitals.longest_lag.max(now - since);
            }
        }
        let is_wanted = vitals.instances() + vitals.subscriptions > 0;
        vitals.unavailable_services = vitals.services * usize::from(is_wanted && vitals.healthy == 0);
        vitals
    }

    pub fn instances(&self) -> usize {
        self.healthy + self.unhealthy + self.offline
    }

    pub fn add(&mut self, other: &Self) {
        self.services += other.services;
        self.unavailable_services += other.unavailable_services;
        self.healthy += other.healthy;
        self.unhealthy += other.unhealthy;
        self.offline += other.offline;
        self.provisional += other.provisional;
        self.subscriptions += other.subscriptions;
        self.lagging += other.lagging;
        self.longest_lag = self.longest_lag.max(other.longest_lag);
    }
}
