//! Fuzzy watch on the wire. Services and configs use it with different words.

use std::sync::Arc;

use foldhash::HashMap;
use rollcall_access::Caller;
use rollcall_registry::delivery::{Interest, NameNotice, NamePattern, NameWatch, PushId, Subscription, SubscriptionId};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{NameRule, ServiceKey};
use rollcall_registry::{Name, Profile};
use serde::Deserialize;
use serde_json::json;

use super::envelope::{Message, seal};
use super::operation::{Call, Failure, Outcome, success};
use super::session::{State, server_request};
use super::target::Target;
use crate::json::Scalar;
use crate::refusal::Refusal;

const MAX_PATTERNS_PER_CONNECTION: usize = 100;
const MAX_PATTERN_BYTES: usize = 1024;

pub(crate) struct Wording {
    pub(crate) module: &'static str,
    pub(crate) sync: &'static str,
    pub(crate) change: &'static str,
    /// The members that hold the name, and the kind of change in a change notice.
    pub(crate) key_member: &'static str,
    pub(crate) change_member: &'static str,
    /// The kinds of change: found by a sync, appeared later, and gone.
    pub(crate) found: &'static str,
    pub(crate) appeared: &'static str,
    pub(crate) gone: &'static str,
}

type Start = fn(&Call<'_>, &Arc<NameWatch>, &Arc<Subscription>) -> Result<(), Failure>;

/// What a watch is of, and how it is started and stopped there.
pub(crate) struct Watched {
    pub(crate) kind: SubjectKind,
    pub(crate) held: fn(&mut State) -> &mut HashMap<Box<str>, SubscriptionId>,
    pub(crate) read_name: fn(&NamePattern, &str) -> Option<Name>,
    pub(crate) target: fn(Box<FuzzyWatch>) -> Target,
    pub(crate) start: Start,
    pub(crate) stop: fn(&Call<'_>, SubscriptionId),
}

impl Watched {
    /// A second watch of one pattern starts afresh from what the client says it holds.
    pub(crate) fn serve(&self, call: &Call<'_>, profile: &Arc<Profile>) -> Outcome {
        let request: WatchRequest<'_> = call.body()?;
        let state = &mut *call.session.state();
        let watch = request.watch(&call.caller, (self.held)(state), self.read_name)?;
        if let Some(id) = (self.held)(state).remove(&*request.group_key_pattern.text()) {
            (self.stop)(call, id);
            state.outbox.remove(id);
        }
        if let Some(watch) = watch {
            let (names, pattern) = (Arc::clone(&watch.names), watch.pattern.clone());
            let (subscriber, app) = (Arc::clone(profile), profile.app.clone());
            let interest = Interest { subscriber, kind: self.kind, subject: (*pattern).into(), filter: "".into(), app };
            let subscription = state.outbox.add(interest, (self.target)(Box::new(watch)));
            (self.start)(call, &names, &subscription).inspect_err(|_| drop(state.outbox.remove(subscription.id())))?;
            (self.held)(state).insert(pattern, subscription.id());
        }
        Ok(success().end())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WatchRequest<'a> {
    #[serde(borrow)]
    group_key_pattern: Scalar<'a>,
    watch_type: Scalar<'a>,
    received_group_keys: Option<Vec<Scalar<'a>>>,
    initializing: Scalar<'a>,
}

pub(crate) struct FuzzyWatch {
    pub(crate) caller: Caller,
    pub(crate) names: Arc<NameWatch>,
    /// As the client spelt it.
    pub(crate) pattern: Box<str>,
    initializing: bool,
}

impl WatchRequest<'_> {
    /// The watch that is asked for, or `None` for a cancellation. `read_name` reads a key that the client holds, if the
    /// pattern matches it. `held` are the connection's watches of this kind.
    fn watch(
        &self,
        caller: &Caller,
        held: &HashMap<Box<str>, SubscriptionId>,
        read_name: impl Fn(&NamePattern, &str) -> Option<Name>,
    ) -> Result<Option<FuzzyWatch>, Failure> {
        match &*self.watch_type.text() {
            "WATCH" => {}
            "CANCEL_WATCH" => return Ok(None),
            _ => return Err(Refusal::invalid("watchType must be WATCH or CANCEL_WATCH").into()),
        }
        let text = self.group_key_pattern.text();
        let parts: Vec<_> = text.splitn(3, ">>").collect();
        let (&[namespace, group, name], ..=MAX_PATTERN_BYTES) = (&*parts, text.len()) else {
            let form = format_args!("a pattern is namespace>>group>>name, in at most {MAX_PATTERN_BYTES} bytes");
            return Err(Refusal::invalid(form).into());
        };
        if held.len() >= MAX_PATTERNS_PER_CONNECTION && !held.contains_key(&*text) {
            return Err(Failure::Typed(
                50310,
                format!("a connection may watch {MAX_PATTERNS_PER_CONNECTION} patterns"),
            ));
        }
        let namespace = ServiceKey::namespace_or_default(namespace);
        NameRule::Namespace.check(namespace)?;
        let pattern = NamePattern::new(namespace, group, name);
        let known: Vec<_> =
            self.received_group_keys.iter().flatten().filter_map(|key| read_name(&pattern, &key.text())).collect();
        let (names, initializing) = (Arc::new(NameWatch::new(pattern, known)), self.initializing.flag(false));
        Ok(Some(FuzzyWatch { caller: caller.clone(), names, pattern: (*text).into(), initializing }))
    }
}

impl FuzzyWatch {
    pub(crate) fn message(&self, wording: &Wording, notice: NameNotice, id: PushId) -> Message {
        let request = server_request(id, wording.module);
        let (sync_type, names, batch, batches) = match notice {
            NameNotice::Changed { name, exists } => {
                let change = if exists { wording.appeared } else { wording.gone };
                let request = request.member(wording.key_member, &name).member(wording.change_member, change);
                return seal(wording.change, request.member("syncType", "FUZZY_WATCH_RESOURCE_CHANGED").end());
            }
            NameNotice::Found { names, batch, batches } if self.initializing => {
                ("FUZZY_WATCH_INIT_NOTIFY", names, batch, batches)
            }
            NameNotice::Found { names, batch, batches } => ("FUZZY_WATCH_DIFF_SYNC_NOTIFY", names, batch, batches),
            NameNotice::CaughtUp => ("FINISH_FUZZY_WATCH_INIT_NOTIFY", Vec::new(), 0, 0),
        };
        let contexts: Vec<_> =
            names.iter().map(|name| json!({wording.key_member: name, "changedType": wording.found})).collect();
        let request = request
            .member("groupKeyPattern", &self.pattern)
            .member("syncType", sync_type)
            .member("contexts", &contexts);
        seal(wording.sync, request.member("currentBatch", &batch).member("totalBatch", &batches).end())
    }
}
