use std::sync::{Arc, Weak};

use foldhash::HashMap;
use rollcall_registry::{ClientKind, Family, Profile, Row};

/// A row repeats the profile of each record's client. This keeps one copy for each connection.
#[derive(Default)]
pub(crate) struct Owners {
    by_id: HashMap<Arc<str>, Weak<Profile>>,
    sweep_at: usize,
}

impl Owners {
    pub(crate) fn share_in<F: Family>(&mut self, row: &mut Row<F>) {
        if let Row::Records { records, .. } = row {
            let connected = records.iter_mut().filter(|record| record.owner.kind == ClientKind::Connection);
            connected.for_each(|record| self.share(&mut record.owner));
        }
    }

    fn share(&mut self, owner: &mut Arc<Profile>) {
        match self.by_id.get(&owner.id).and_then(Weak::upgrade).filter(|known| known == owner) {
            Some(known) => *owner = known,
            None => drop(self.by_id.insert(Arc::clone(&owner.id), Arc::downgrade(owner))),
        }
        if self.by_id.len() > self.sweep_at {
            self.by_id.retain(|_, owner| owner.strong_count() > 0);
            self.sweep_at = 2 * self.by_id.len() + 1024;
        }
    }
}
