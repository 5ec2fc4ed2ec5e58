//! Fuzzy watch of services.

use rollcall_registry::Name;
use rollcall_registry::delivery::NamePattern;
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::ServiceKey;

use crate::grpc::fuzzy::{Watched, Wording};
use crate::grpc::operation::{Call, Outcome};
use crate::grpc::target::Target;

pub(crate) const BATCH_SIZE: usize = 10;

pub(crate) const WORDING: Wording = Wording {
    module: "naming",
    sync: "NamingFuzzyWatchSyncRequest",
    change: "NamingFuzzyWatchChangeNotifyRequest",
    key_member: "serviceKey",
    change_member: "changedType",
    found: "ADD_SERVICE",
    appeared: "ADD_SERVICE",
    gone: "DELETE_SERVICE",
};

const WATCHED: Watched = Watched {
    kind: SubjectKind::Service,
    held: |state| &mut state.service_watches,
    read_name,
    target: Target::ServiceNames,
    start: |call, names, subscription| Ok(call.nacos.naming.watch(&call.caller, names, subscription)?),
    stop: |call, id| call.nacos.naming.unwatch(id),
};

pub(super) async fn watch(call: Call<'_>) -> Outcome {
    WATCHED.serve(&call, call.session.naming_client()?.profile())
}

fn read_name(pattern: &NamePattern, key: &str) -> Option<Name> {
    let service = ServiceKey::parse(key).ok()?;
    pattern.matches(service.namespace(), service.group(), service.name()).then(|| Name::clone(service.full()))
}
