//! Fuzzy watch of configs.

use rollcall_config::{ConfigCentre, ConfigKey};
use rollcall_registry::Name;
use rollcall_registry::delivery::{NameNotice, NamePattern, PushId, Rendered, Subscription};
use rollcall_registry::journal::SubjectKind;

use super::{group_key, namespace};
use crate::grpc::envelope::Message;
use crate::grpc::fuzzy::{FuzzyWatch, Watched, Wording};
use crate::grpc::operation::{Call, Outcome};
use crate::grpc::target::Target;

const BATCH_SIZE: usize = 20;

const WORDING: Wording = Wording {
    module: "config",
    sync: "ConfigFuzzyWatchSyncRequest",
    change: "ConfigFuzzyWatchChangeNotifyRequest",
    key_member: "groupKey",
    change_member: "changeType",
    found: "ADD_CONFIG",
    appeared: "CONFIG_CHANGED",
    gone: "DELETE_CONFIG",
};

const WATCHED: Watched = Watched {
    kind: SubjectKind::Config,
    held: |state| &mut state.config_watches,
    read_name,
    target: Target::ConfigNames,
    start: |call, names, subscription| Ok(call.nacos.configs.watch(&call.caller, names, subscription)?),
    stop: |call, id| call.nacos.configs.unwatch(id),
};

pub(super) async fn watch(call: Call<'_>) -> Outcome {
    WATCHED.serve(&call, call.session.profile()?)
}

pub(super) fn read_name(pattern: &NamePattern, group_key: &str) -> Option<Name> {
    let mut parts = group_key.splitn(3, '+');
    let (data_id, group) = (parts.next()?, parts.next()?);
    let key = ConfigKey::new(namespace(parts.next().unwrap_or_default()), group, data_id).ok()?;
    pattern.matches(key.namespace(), key.group(), key.data_id()).then(|| Name::clone(key.full()))
}

pub(crate) fn render(
    centre: &ConfigCentre,
    watch: &FuzzyWatch,
    subscription: &Subscription,
    id: PushId,
) -> Rendered<Message> {
    let tenant = watch.pattern.split(">>").next().unwrap_or_default();
    let spell = |name: &Name| Name::from(group_key(&ConfigKey::of(name), tenant));
    centre.render_watch(&watch.caller, &watch.names, subscription, BATCH_SIZE).map(|mut notice| {
        match &mut notice {
            NameNotice::Found { names, .. } => names.iter_mut().for_each(|name| *name = spell(name)),
            NameNotice::Changed { name, .. } => *name = spell(name),
            NameNotice::CaughtUp => {}
        }
        watch.message(&WORDING, notice, id)
    })
}
