//! Records that stand for the clients of another registry, which are expected here.

use std::sync::Arc;

use super::{Address, ClientKind, Edit, Family, Profile, Record, Standing};
use crate::journal::{Actor, Cause, Event};

const AGENT: &str = "rollcall migrate";

fn is_copy<I>(record: &Record<I>) -> bool {
    record.is_provisional() && record.owner.agent == AGENT
}

impl<F: Family> Edit<'_, F> {
    /// Makes `items` the provisional records at their address, for at least a grace period more, unless a client of
    /// this registry has that address. They count as leases, so that a bare heartbeat can take them over.
    /// Returns whether that changed what is listed.
    pub fn hold_copies(&mut self, address: &Address, items: &[F::Item]) -> bool
    where
        F::Item: Clone,
    {
        if self.records_at(address).iter().any(|record| !is_copy(record)) {
            self.remove_where(address, None, is_copy);
            return false;
        }
        let (now, grace) = (self.now, self.registry.rules().grace_period);
        let mut changed = self.remove_where(address, Some(Cause::Deregistered), |record| !items.contains(&record.item));
        // The extra third spares most calls a renewal, which other nodes and the checkpoint would have to hear of.
        let until = now.tick + grace + grace / 3;
        for item in items {
            let place = self.places_of(address).find(|&place| *self.records()[place].item == *item);
            let standing = Standing::Provisional { until };
            match place.map(|place| &mut self.subject.records[place]) {
                Some(Record { standing: Standing::Provisional { until }, .. }) if *until >= now.tick + grace => {
                    continue;
                }
                // Other nodes let a record's time be shortened only, so this has to be a new one.
                Some(record) => (record.standing, record.dot) = (standing, self.registry.next_dot()),
                None => {
                    let owner = Arc::new(Profile {
                        id: format!("{address}#copy").into(),
                        kind: ClientKind::Lease,
                        origin: self.registry.rules().node,
                        address: address.clone(),
                        agent: AGENT.into(),
                        app: "".into(),
                        since_epoch_ms: now.epoch_ms,
                    });
                    let remark = format!("{address} copied from another registry, as provisional");
                    self.note(Actor::client(&owner), Event::Remark(remark.into()));
                    self.insert(Record {
                        item: Arc::new(item.clone()),
                        owner,
                        dot: self.registry.next_dot(),
                        standing,
                    });
                    changed = true;
                }
            }
            self.track_provisional(address.clone(), until);
        }
        changed
    }
}
