//! The things that are copied. An empty text stands for one that is not set.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What Nacos calls the details of a config.
pub const DETAILS: [&str; 6] = ["appName", "desc", "configTags", "use", "effect", "schema"];

pub type Pairs = BTreeMap<String, String>;

/// In the order in which they have to be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Namespace,
    Config,
    Service,
    Cluster,
    PersistentInstance,
    LiveInstances,
    User,
    Permission,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MigratedItem")]
pub enum Item {
    Namespace(Namespace),
    Config(Config),
    Service(Service),
    Cluster(Cluster),
    PersistentInstance(PersistentInstance),
    LiveInstances(LiveInstances),
    User(User),
    Permission(Permission),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedNamespace")]
pub struct Namespace {
    pub id: String,
    pub name: String,
    pub description: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedConfig")]
pub struct Config {
    pub of: Named,
    /// Set for the beta, to the addresses that it is for.
    pub beta_for: Option<String>,
    pub content: String,
    pub encrypted_data_key: String,
    /// Those of `type`, `appName`, `desc`, `configTags`, `use`, `effect` and `schema` that are set.
    pub details: Pairs,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedService")]
pub struct Service {
    pub of: Named,
    pub persistent: bool,
    pub protect_threshold: f32,
    pub metadata: Pairs,
    pub label_selector: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedCluster")]
pub struct Cluster {
    pub of: Named,
    pub name: String,
    pub checker: Checker,
    pub check_port: u16,
    pub use_instance_port: bool,
    pub metadata: Pairs,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedPersistentInstance")]
pub struct PersistentInstance {
    pub of: Named,
    pub instance: Endpoint,
}

/// They become provisional records, which lapse unless they are sent again.
#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedLiveInstances")]
pub struct LiveInstances {
    pub of: Named,
    pub instances: Vec<Endpoint>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedUser")]
pub struct User {
    pub name: String,
    /// bcrypt, where the source gives it out.
    pub password_hash: Option<String>,
    pub roles: BTreeSet<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema, PartialEq)]
#[schemars(rename = "MigratedPermission")]
pub struct Permission {
    pub role: String,
    pub resource: String,
    pub action: String,
}

/// A service or a config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MigratedName")]
pub struct Named {
    pub namespace: String,
    pub group: String,
    pub name: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MigratedInstance")]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    pub cluster: String,
    pub weight: f64,
    pub healthy: bool,
    pub enabled: bool,
    /// The client's own id for it.
    pub id: Option<String>,
    pub metadata: Pairs,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MigratedChecker")]
pub enum Checker {
    None,
    Tcp,
    Http { path: String, headers: String, expected_status: u16 },
    Mysql { user: String, password: String, query: String },
}

impl Item {
    /// What tells it from every other item, and names it for people. It holds no secret.
    pub fn identity(&self) -> (Kind, String) {
        match self {
            Self::Namespace(Namespace { id, .. }) => (Kind::Namespace, id.clone()),
            Self::Config(Config { of, beta_for: None, .. }) => (Kind::Config, of.to_string()),
            Self::Config(Config { of, .. }) => (Kind::Config, format!("{of} (beta)")),
            Self::Service(Service { of, .. }) => (Kind::Service, of.to_string()),
            Self::Cluster(Cluster { of, name, .. }) => (Kind::Cluster, format!("{name} of {of}")),
            Self::PersistentInstance(PersistentInstance { of, instance: Endpoint { host, port, .. } }) => {
                (Kind::PersistentInstance, format!("{host}:{port} of {of}"))
            }
            Self::LiveInstances(LiveInstances { of, .. }) => (Kind::LiveInstances, of.to_string()),
            Self::User(User { name, .. }) => (Kind::User, name.clone()),
            Self::Permission(Permission { role, resource, action }) => {
                (Kind::Permission, format!("{action} on {resource} for {role}"))
            }
        }
    }

    /// Whether it only says what holds anyway when nothing is set.
    pub fn is_default(&self) -> bool {
        match self {
            Self::Service(Service { persistent: false, protect_threshold, metadata, label_selector: None, .. }) => {
                *protect_threshold == 0.0 && metadata.is_empty()
            }
            Self::Cluster(Cluster {
                checker: Checker::Tcp, check_port: 80, use_instance_port: true, metadata, ..
            }) => metadata.is_empty(),
            _ => false,
        }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.group, self.name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Namespace => "namespace",
            Self::Config => "config",
            Self::Service => "service settings",
            Self::Cluster => "cluster settings",
            Self::PersistentInstance => "persistent instance",
            Self::LiveInstances => "live instances",
            Self::User => "user",
            Self::Permission => "permission",
        })
    }
}
