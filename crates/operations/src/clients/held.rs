//! How one node finds the clients that it is asked about.

use std::sync::Arc;

use foldhash::HashMap;
use rollcall_node::cluster::Question;
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::{Client, ClientKind, Family, Name, Profile, Registry};
use serde::{Deserialize, Serialize};

use crate::paging::Share;
use crate::{Operations, Search};

/// A client as one node knows it.
#[derive(Serialize, Deserialize)]
pub(super) struct Held {
    pub(super) profile: Arc<Profile>,
    pub(super) kind: SubjectKind,
    pub(super) provisional: bool,
    pub(super) publishes: Vec<Name>,
    pub(super) subscribes: Vec<Name>,
}

enum Found {
    Live(Arc<Client>),
    Provisional(Arc<Profile>, Vec<Name>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Selection {
    Id(String),
    Like(Search),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Clients {
    pub(super) selection: Selection,
    pub(super) first: usize,
    /// Provisional and durable clients are known to every node, and only the one that asks tells of them.
    pub(super) asker: u64,
}

impl Question for Clients {
    const NAME: &'static str = "clients";
    type Answer = Share<Held>;
}

impl Selection {
    pub(super) fn admits(&self, profile: &Profile) -> bool {
        match self {
            Self::Id(id) => **id == *profile.id,
            Self::Like(search) => [&*profile.id, &profile.agent, &profile.app].iter().any(|text| search.finds(text)),
        }
    }
}

impl Found {
    fn profile(&self) -> &Arc<Profile> {
        match self {
            Self::Live(client) => client.profile(),
            Self::Provisional(profile, _) => profile,
        }
    }

    fn all_in<F: Family>(registry: &Registry<F>, wanted: &Selection, shared_too: bool) -> Vec<(SubjectKind, Self)> {
        let live = match wanted {
            Selection::Id(id) => registry.client(id).into_iter().collect(),
            Selection::Like(_) => registry.clients(),
        };
        let live = live.into_iter().filter(|client| shared_too || client.profile().kind != ClientKind::Durable);
        let mut cut_off = HashMap::<_, (_, Vec<_>)>::default();
        if shared_too {
            registry.for_each(|subject| {
                for record in subject.records().iter().filter(|record| record.is_provisional()) {
                    let blank = || (Arc::clone(&record.owner), Vec::new());
                    cut_off.entry(Arc::clone(&record.owner.id)).or_insert_with(blank).1.push(subject.name().clone());
                }
            });
        }
        let all =
            live.map(Self::Live).chain(cut_off.into_values().map(|(owner, names)| Self::Provisional(owner, names)));
        all.filter(|found| wanted.admits(found.profile())).map(|found| (F::KIND, found)).collect()
    }

    fn held(self, kind: SubjectKind) -> Held {
        let profile = Arc::clone(self.profile());
        let (provisional, mut publishes, subscribes) = match self {
            Self::Live(client) => (false, client.published(), client.subscribed()),
            Self::Provisional(_, names) => (true, names, Vec::new()),
        };
        // An nsqd's presence is a record under this name.
        publishes.retain(|name| &**name != "*");
        publishes.sort_unstable();
        publishes.dedup();
        Held { profile, kind, provisional, publishes, subscribes }
    }
}

pub(super) fn answer(operations: &Operations, Clients { selection, first, asker }: Clients) -> Share<Held> {
    let shared_too = asker == operations.node().store().node_id();
    let mut all = Found::all_in(operations.naming.registry(), &selection, shared_too);
    all.extend(Found::all_in(operations.topics.registry(), &selection, shared_too));
    let total = all.len();
    let by_id = |(_, a): &(_, Found), (_, b): &(_, Found)| a.profile().id.cmp(&b.profile().id);
    if first < total {
        all.select_nth_unstable_by(first, by_id);
        all.truncate(first);
    }
    (all.into_iter().map(|(kind, found)| found.held(kind)).collect(), total)
}
