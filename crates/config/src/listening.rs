//! Listeners are subscriptions in a transport's outbox, like any other. A notice carries no content: the client reads.

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use parking_lot::Mutex;
use rollcall_access::{Action, Caller};
use rollcall_registry::delivery::{Interest, Outbox, Revision, SubscriptionId};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::{MAX_SUBJECTS_PER_CLIENT, Name, Profile};

use crate::catalog::Catalog;
use crate::error::check_length;
use crate::{ConfigCentre, ConfigError, ConfigKey, Invalid, Md5, Reader, check_tag};

pub const MAX_LISTENS: usize = MAX_SUBJECTS_PER_CLIENT;
/// That of a namespace's id. Blanks of any length would otherwise pass for the default namespace, and be kept.
const MAX_SPELLING_CHARS: usize = 64;

/// One entry of a request to listen.
#[derive(Clone, Debug)]
pub struct Listen<'a> {
    pub key: ConfigKey,
    /// The namespace as the client wrote it, which is how it has to be told.
    pub spelling: &'a str,
    /// Empty if the client has no content.
    pub held_md5: &'a str,
}

/// One client's interest in one config.
#[derive(Debug)]
pub struct Listener {
    pub key: ConfigKey,
    pub spelling: CompactString,
    pub client: Arc<Profile>,
    tag: CompactString,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    caller: Caller,
    held_md5: CompactString,
    /// Of the content that the client would get now.
    served: Option<Md5>,
    /// The digest counts changes of `served`. An MD5 would not do: a client may have read B between A and A again.
    revision: Revision,
}

impl Listener {
    pub fn reader(&self) -> Reader<'_> {
        Reader { ip: &self.client.address.host, tag: &self.tag }
    }

    /// What the client said that it held when it last listened.
    pub fn held_md5(&self) -> CompactString {
        self.state.lock().held_md5.clone()
    }

    /// What to render a notice with, unless the client has lost the right to read.
    pub fn notice(&self) -> Option<Revision> {
        let state = self.state.lock();
        state.caller.may(Action::Read, self.key.resource()).then_some(state.revision)
    }

    /// Says whether this is news to the client. Called under the config's lock.
    pub(crate) fn serve(&self, md5: Option<Md5>, version: u64) -> bool {
        let mut state = self.state.lock();
        let is_news = std::mem::replace(&mut state.served, md5) != md5;
        state.revision = Revision { version, digest: state.revision.digest + u64::from(is_news) };
        is_news
    }

    /// Notes what the client holds, and returns whether that is out of date, and as of which revision.
    fn compare(&self, caller: &Caller, held_md5: &str) -> (bool, Revision) {
        let mut state = self.state.lock();
        (state.caller, state.held_md5) = (caller.clone(), held_md5.chars().take(32).collect());
        let current = state.served.map_or(held_md5.is_empty(), |md5| Md5::parse(held_md5) == Some(md5));
        (!current, state.revision)
    }
}

/// What one connection or long poll listens to. Dropping it ends all of that.
pub struct Listens {
    catalog: Arc<Catalog>,
    client: Arc<Profile>,
    by_key: HashMap<(ConfigKey, CompactString), (SubscriptionId, Arc<Listener>)>,
}

impl Listens {
    pub fn new(centre: &ConfigCentre, client: Arc<Profile>) -> Self {
        Self { catalog: Arc::clone(&centre.catalog), client, by_key: HashMap::default() }
    }

    /// Adds all of `wanted` or none, and returns those that are out of date. Later changes come through `outbox`.
    pub fn add<'w, 'a, T: From<Arc<Listener>>>(
        &mut self,
        caller: &Caller,
        wanted: &'w [Listen<'a>],
        tag: &str,
        outbox: &mut Outbox<T>,
    ) -> Result<Vec<&'w Listen<'a>>, ConfigError> {
        if !tag.is_empty() {
            check_tag(tag)?;
        }
        wanted.iter().try_for_each(|listen| caller.require(Action::Read, listen.key.resource()))?;
        wanted.iter().try_for_each(|listen| check_length("namespace", listen.spelling, MAX_SPELLING_CHARS))?;
        let new = wanted.iter().filter(|listen| !self.by_key.contains_key(&listen.place()));
        if self.by_key.len() + new.count() > MAX_LISTENS {
            return Err(Invalid::TooManyListens.into());
        }
        let outdated = wanted.iter().filter(|listen| {
            let (id, listener) = match self.by_key.get(&listen.place()) {
                Some(known) if known.1.tag == tag => known.clone(),
                _ => self.subscribe(caller, listen, tag, outbox),
            };
            let (outdated, revision) = listener.compare(caller, listen.held_md5);
            // The reply to this request is all the notice that the client needs so far.
            outbox.assume_held(id, revision);
            outdated
        });
        Ok(outdated.collect())
    }

    fn subscribe<T: From<Arc<Listener>>>(
        &mut self,
        caller: &Caller,
        listen: &Listen<'_>,
        tag: &str,
        outbox: &mut Outbox<T>,
    ) -> (SubscriptionId, Arc<Listener>) {
        self.remove(listen, outbox);
        let (key, spelling) = listen.place();
        let interest = Interest {
            subscriber: Arc::clone(&self.client),
            kind: SubjectKind::Config,
            subject: Name::clone(key.full()),
            filter: tag.into(),
            app: self.client.app.clone(),
        };
        let state = State { caller: caller.clone(), held_md5: "".into(), served: None, revision: Revision::default() };
        let client = Arc::clone(&self.client);
        let listener = Arc::new(Listener { key, spelling, client, tag: tag.into(), state: Mutex::new(state) });
        let subscription = outbox.add(interest, Arc::clone(&listener).into());
        let added = (subscription.id(), Arc::clone(&listener));
        self.catalog.add_listener(&listener, subscription);
        self.by_key.insert(listen.place(), added.clone());
        added
    }

    pub fn remove<T>(&mut self, listen: &Listen<'_>, outbox: &mut Outbox<T>) {
        if let Some((id, _)) = self.by_key.remove(&listen.place()) {
            self.catalog.remove_listener(&listen.key, id);
            outbox.remove(id);
        }
    }
}

impl Listen<'_> {
    fn place(&self) -> (ConfigKey, CompactString) {
        (self.key.clone(), self.spelling.into())
    }
}

impl Drop for Listens {
    fn drop(&mut self) {
        self.by_key.drain().for_each(|((key, _), (id, _))| self.catalog.remove_listener(&key, id));
    }
}

impl ConfigCentre {
    pub fn listeners_of(&self, caller: &Caller, key: &ConfigKey) -> Result<Vec<Arc<Listener>>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        Ok(self.catalog.listeners_of(key))
    }

    /// What the clients at an address listen to, of the configs that the caller may read.
    pub fn listeners_at(&self, caller: &Caller, ip: &str) -> Vec<Arc<Listener>> {
        let mut found = self.catalog.listeners_at(ip);
        found.retain(|listener| caller.may(Action::Read, listener.key.resource()));
        found
    }
}
