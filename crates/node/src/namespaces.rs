//! The namespaces that operators have named. Services and configs need none to exist.

use std::sync::Arc;

use rollcall_access::{Action, Caller, Denied, Resource};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{DEFAULT_NAMESPACE, NameError, NameRule, ServiceKey};
use rollcall_store::{Key, Record, Scan, StoreError, Table};
use serde::{Deserialize, Serialize};

use crate::Node;

const MAX_NAME_CHARS: usize = 256;
const MAX_DESCRIPTION_CHARS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Namespace {
    pub id: String,
    pub name: String,
    pub description: String,
}

impl Record for Namespace {
    const TABLE: Table = Table::new("namespaces");
}

impl Namespace {
    pub fn is_built_in(&self) -> bool {
        self.id == DEFAULT_NAMESPACE
    }

    fn built_in() -> Self {
        Self { id: DEFAULT_NAMESPACE.into(), name: DEFAULT_NAMESPACE.into(), description: "Default Namespace".into() }
    }

    pub fn check(&self) -> Result<(), NamespaceError> {
        NameRule::Namespace.check(&self.id)?;
        let illegal = self.name.contains(['@', '#', '$', '%', '^', '&', '*']);
        if illegal || !(1..=MAX_NAME_CHARS).contains(&self.name.chars().count()) {
            return Err(NamespaceError::DisplayName);
        }
        if self.description.chars().count() > MAX_DESCRIPTION_CHARS { Err(NamespaceError::Description) } else { Ok(()) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum NamespaceError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Id(#[from] NameError),
    #[error("the namespace name must have 1 to {MAX_NAME_CHARS} characters, and none of @#$%^&*")]
    DisplayName,
    #[error("the namespace description is longer than {MAX_DESCRIPTION_CHARS} characters")]
    Description,
    #[error("namespace {0} already exists")]
    Exists(String),
    #[error("namespace {0} does not exist")]
    Missing(String),
    #[error("the default namespace cannot be changed or deleted")]
    BuiltIn,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Debug)]
pub struct Namespaces {
    node: Arc<Node>,
}

impl Namespaces {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node }
    }

    /// Those in which the caller may read something: the built-in one, and then the others by id.
    pub fn list(&self, caller: &Caller) -> Result<Vec<Namespace>, StoreError> {
        let stored = self.node.store().list::<Namespace>(&Scan::all())?.into_iter().map(|(_, row)| row.record);
        let visible = |namespace: &Namespace| caller.may(Action::Read, Resource::Namespace(&namespace.id));
        Ok([Namespace::built_in()].into_iter().chain(stored).filter(visible).collect())
    }

    pub fn get(&self, caller: &Caller, id: &str) -> Result<Option<Namespace>, NamespaceError> {
        let id = ServiceKey::namespace_or_default(id);
        caller.require(Action::Read, Resource::Namespace(id))?;
        if id == DEFAULT_NAMESPACE {
            return Ok(Some(Namespace::built_in()));
        }
        Ok(self.node.store().load(&Key::of([id]))?.map(|row| row.record))
    }

    /// An empty id is replaced by a random UUID.
    pub async fn create(&self, caller: &Caller, mut namespace: Namespace) -> Result<(), NamespaceError> {
        if namespace.id.is_empty() {
            let hex = |digits| std::iter::repeat_with(|| fastrand::digit(16)).take(digits).collect::<String>();
            namespace.id = format!("{}-{}-4{}-a{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12));
        }
        let exists = || NamespaceError::Exists(namespace.id.clone());
        let created = self.write(caller, &namespace.id, "created", |before| match before {
            None => namespace.check().map(|()| Some(namespace.clone())),
            Some(_) => Err(exists()),
        });
        created.await.map_err(|error| if matches!(error, NamespaceError::BuiltIn) { exists() } else { error })
    }

    pub async fn update(&self, caller: &Caller, namespace: Namespace) -> Result<(), NamespaceError> {
        self.write(caller, &namespace.id, "changed", |before| match before {
            Some(_) => namespace.check().map(|()| Some(namespace.clone())),
            None => Err(NamespaceError::Missing(namespace.id.clone())),
        })
        .await
    }

    /// As in Nacos, the services and configs in it stay.
    pub async fn delete(&self, caller: &Caller, id: &str) -> Result<(), NamespaceError> {
        self.write(caller, id, "deleted", |_| Ok(None)).await
    }

    async fn write(
        &self,
        caller: &Caller,
        id: &str,
        verb: &str,
        edit: impl FnMut(Option<Namespace>) -> Result<Option<Namespace>, NamespaceError>,
    ) -> Result<(), NamespaceError> {
        caller.require(Action::Write, Resource::Server)?;
        if ServiceKey::namespace_or_default(id) == DEFAULT_NAMESPACE {
            return Err(NamespaceError::BuiltIn);
        }
        NameRule::Namespace.check(id)?;
        self.node.store().update(&Key::of([id]), edit).await?;
        self.node.audit(caller, SubjectKind::Namespace, &id.into(), format!("{verb} the namespace"));
        Ok(())
    }
}
