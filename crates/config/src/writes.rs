//! Publishing and removing. Edits that wait for the same config are committed together, so they never conflict with
//! each other and a busy config costs no more syncs than a quiet one.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use compact_str::{CompactString, ToCompactString};
use foldhash::HashMap;
use rollcall_access::{Action, Caller, Denied};
use rollcall_registry::journal::{Actor, Event, SubjectKind};
use rollcall_registry::{Profile, Sharded};
use rollcall_store::{Outcome, StoreError, Transaction};
use tokio::sync::oneshot;

use crate::draft::{Draft, Edit};
use crate::{Audience, ConfigCentre, ConfigError, ConfigKey, Publication, Signature};

/// A commit takes no further edit once its history entries are this large or this many.
const COMMIT_BYTES: usize = 1 << 20;
const COMMIT_EDITS: usize = 256;

/// Who makes a change.
#[derive(Clone, Copy, Debug)]
pub struct Author<'a> {
    pub caller: &'a Caller,
    /// Set when an application writes over its connection. Any other change is an operator's, and is audited.
    pub client: Option<&'a Arc<Profile>>,
    /// The user that the request names. It counts only if the caller has not logged in.
    pub claimed_user: Option<&'a str>,
}

impl<'a> From<&'a Caller> for Author<'a> {
    fn from(caller: &'a Caller) -> Self {
        Self { caller, client: None, claimed_user: None }
    }
}

impl Author<'_> {
    pub(crate) fn actor(&self) -> Actor {
        self.client.map_or_else(|| Actor::operator(self.caller.address(), self.caller.user()), Actor::client)
    }

    pub(crate) fn sign(&self, epoch_ms: u64) -> Signature {
        let user = self.caller.user().map(|user| &**user).or(self.claimed_user);
        let user = user.map(|user| user.chars().take(128).collect::<CompactString>());
        Signature { epoch_ms, ip: self.caller.address().ip().to_canonical().to_compact_string(), user }
    }
}

pub(crate) struct Waiting {
    edit: Edit,
    signature: Signature,
    actor: Actor,
    reply: oneshot::Sender<Result<(), ConfigError>>,
}

/// A config is here for as long as a task is committing its edits.
pub(crate) type Queues = Sharded<HashMap<ConfigKey, VecDeque<Waiting>>>;

/// What became of each edit of a commit.
type Verdicts = Vec<Result<Option<String>, ConfigError>>;

impl ConfigCentre {
    /// Returns once the content is on disk and is what every reader gets.
    pub async fn publish(
        self: &Arc<Self>,
        author: Author<'_>,
        key: &ConfigKey,
        publication: Publication,
    ) -> Result<(), ConfigError> {
        author.caller.require(Action::Write, key.resource())?;
        self.edit(author, key, Edit::publish(publication)?).await
    }

    /// Removes the main content or one variant, and leaves the others. Removing what is not there succeeds.
    pub async fn remove(
        self: &Arc<Self>,
        author: Author<'_>,
        key: &ConfigKey,
        audience: Audience,
    ) -> Result<(), ConfigError> {
        author.caller.require(Action::Write, key.resource())?;
        self.edit(author, key, Edit::Remove(audience)).await
    }

    /// Removes the main content of each config that has one of `ids`, or of none if the caller may not remove them all.
    pub async fn remove_by_ids(&self, author: Author<'_>, ids: &[u64]) -> Result<(), ConfigError> {
        self.node.store().catch_up_to_write().await?;
        let keys: Vec<_> = self.catalog.with_ids(ids).into_iter().map(|(key, _)| key).collect();
        // Ids can be guessed, so the refusal does not name the config.
        if !keys.iter().all(|key| author.caller.may(Action::Write, key.resource())) {
            return Err(Denied::Forbidden("deleting takes the permission w on the config of each id".into()).into());
        }
        let edits: Vec<_> = keys.into_iter().map(|key| (key, Edit::Remove(Audience::Main))).collect();
        self.commit_together(author, &edits, |_, _| true).await
    }

    /// Commits those of `edits` that `wanted` lets through, all or none. It is asked again after a conflict.
    pub(crate) async fn commit_together(
        &self,
        author: Author<'_>,
        edits: &[(ConfigKey, Edit)],
        mut wanted: impl FnMut(usize, &Draft) -> bool,
    ) -> Result<(), ConfigError> {
        self.node.store().catch_up_to_write().await?;
        let signature = author.sign(self.node.now().epoch_ms);
        loop {
            let (mut transaction, mut done) = (Transaction::new(), Vec::new());
            for (index, (key, edit)) in edits.iter().enumerate() {
                let mut draft = self.draft(key)?;
                if wanted(index, &draft) {
                    done.extend(draft.apply(edit, &signature)?.map(|words| (key, words)));
                    transaction = draft.write(transaction);
                }
                // What is replaced goes into the history, however large.
                if transaction.is_too_large() {
                    break;
                }
                tokio::task::consume_budget().await;
            }
            if done.is_empty() || self.node.store().commit(transaction).await? != Outcome::Conflict {
                done.into_iter().for_each(|(key, words)| self.record(key, author.actor(), words));
                return Ok(());
            }
        }
    }

    async fn edit(self: &Arc<Self>, author: Author<'_>, key: &ConfigKey, edit: Edit) -> Result<(), ConfigError> {
        let (reply, verdict) = oneshot::channel();
        let waiting = Waiting { edit, signature: author.sign(self.node.now().epoch_ms), actor: author.actor(), reply };
        match self.queues.lock(key).entry(key.clone()) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(waiting),
            Entry::Vacant(place) => {
                place.insert(VecDeque::new());
                tokio::spawn(Arc::clone(self).drain(key.clone(), VecDeque::from([waiting])));
            }
        }
        verdict.await.map_err(|_| StoreError::Closed)?
    }

    /// Ends when no edit of this config is waiting. Being a task, it finishes even if a caller hangs up.
    async fn drain(self: Arc<Self>, key: ConfigKey, mut edits: VecDeque<Waiting>) {
        loop {
            let verdicts = match self.commit_first(&key, &edits).await {
                Ok(verdicts) => verdicts,
                Err(error) => vec![Err(error.into()); edits.len()],
            };
            for (Waiting { actor, reply, .. }, verdict) in edits.drain(..verdicts.len()).zip(verdicts) {
                let verdict =
                    verdict.map(|words| words.into_iter().for_each(|words| self.record(&key, actor.clone(), words)));
                // The caller may have hung up.
                let _ = reply.send(verdict);
            }
            let mut queues = self.queues.lock(&key);
            edits.extend(queues.get_mut(&key).into_iter().flat_map(std::mem::take));
            if edits.is_empty() {
                queues.remove(&key);
                return;
            }
        }
    }

    /// Commits as many of the edits as fit, and at least one.
    async fn commit_first(&self, key: &ConfigKey, edits: &VecDeque<Waiting>) -> Result<Verdicts, StoreError> {
        self.node.store().catch_up_to_write().await?;
        loop {
            let mut draft = self.draft(key)?;
            let mut verdicts = Vec::new();
            for waiting in edits.iter().take(COMMIT_EDITS) {
                verdicts.push(draft.apply(&waiting.edit, &waiting.signature));
                if draft.history_bytes() >= COMMIT_BYTES {
                    break;
                }
            }
            if draft.is_unchanged()
                || self.node.store().commit(draft.write(Transaction::new())).await? != Outcome::Conflict
            {
                return Ok(verdicts);
            }
        }
    }

    fn draft(&self, key: &ConfigKey) -> Result<Draft, StoreError> {
        Ok(match self.catalog.stored(key) {
            Some((config, revision)) => Draft::of(key, &config, revision),
            None => Draft::vacant(key, self.newest_change(key)?.map_or(0, |change| change.number)),
        })
    }

    fn record(&self, key: &ConfigKey, by: Actor, words: String) {
        self.node.journal().record(self.node.now(), SubjectKind::Config, key.full(), by, Event::Action(words.into()));
    }
}
