//! Fuzzy watch of services.

use std::sync::Arc;

use rollcall_registry::Name;
use rollcall_registry::delivery::{Interest, NamePattern};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::ServiceKey;

use crate::grpc::fuzzy::{WatchRequest, Wording};
use crate::grpc::operation::{Call, Outcome, success};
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

/// A second watch of one pattern starts afresh from what the client says it holds.
pub(super) async fn watch(call: Call<'_>) -> Outcome {
    let request: WatchRequest<'_> = call.body()?;
    let (naming, profile) = (&call.nacos.naming, call.session.naming_client()?.profile());
    let state = &mut *call.session.state();
    let watch = request.watch(&call.caller, &state.service_watches, read_name)?;
    if let Some(id) = state.service_watches.remove(&*request.group_key_pattern.text()) {
        naming.unwatch(id);
        state.outbox.remove(id);
    }
    if let Some(watch) = watch {
        let (names, pattern) = (Arc::clone(&watch.names), watch.pattern.clone());
        let (subscriber, app) = (Arc::clone(profile), profile.app.clone());
        let interest =
            Interest { subscriber, kind: SubjectKind::Service, subject: (*pattern).into(), filter: "".into(), app };
        let subscription = state.outbox.add(interest, Target::ServiceNames(Box::new(watch)));
        naming
            .watch(&call.caller, &names, &subscription)
            .inspect_err(|_| drop(state.outbox.remove(subscription.id())))?;
        state.service_watches.insert(pattern, subscription.id());
    }
    Ok(success().end())
}

fn read_name(pattern: &NamePattern, key: &str) -> Option<Name> {
    let service = ServiceKey::parse(key).ok()?;
    pattern.matches(service.namespace(), service.group(), service.name()).then(|| Name::clone(service.full()))
}
