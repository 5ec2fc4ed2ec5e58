//! Entries in plain words.

use std::fmt;

use rollcall_config::ConfigKey;
use rollcall_registry::journal::{Actor, Event, SubjectKind};
use rollcall_registry::services::ServiceKey;
use rollcall_registry::{Name, topics};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ConfigName, Failure, Noted, ServiceName};

/// What an entry is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Service(ServiceName),
    Config(ConfigName),
    Topic {
        topic: String,
    },
    Client {
        id: String,
    },
    Namespace {
        id: String,
    },
    /// A user, a role or an API token.
    Account {
        name: String,
    },
    Server {
        part: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Happening {
    pub epoch_ms: u64,
    /// Where it happened. Empty on a standalone server.
    pub node: String,
    pub subject: Subject,
    /// `registered`, `updated`, `removed`, `provisional`, `restored`, `returned`, `connected`, `ended`, `subscribed`,
    /// `unsubscribed`, `pushed`, `push_failed`, `channel_registered`, `channel_unregistered`, `action` or `remark`.
    pub event: String,
    /// What happened and why, for people.
    pub what: String,
    /// The client with its SDK, the operator, or the server, for people.
    pub by: String,
    /// The id of that client.
    pub client: Option<String>,
}

impl Subject {
    pub fn of(kind: SubjectKind, name: &Name) -> Self {
        match kind {
            SubjectKind::Service => Self::Service((&ServiceKey::of(name)).into()),
            SubjectKind::Config => Self::Config((&ConfigKey::of(name)).into()),
            SubjectKind::Topic => Self::Topic { topic: name.to_string() },
            SubjectKind::Client => Self::Client { id: name.to_string() },
            SubjectKind::Namespace => Self::Namespace { id: name.to_string() },
            SubjectKind::User => Self::Account { name: name.to_string() },
            SubjectKind::Server => Self::Server { part: name.to_string() },
        }
    }

    /// The reverse of [`Subject::of`].
    pub(crate) fn journalled(&self) -> Result<(SubjectKind, Name), Failure> {
        Ok(match self {
            Self::Service(service) => (SubjectKind::Service, service.key()?.full().clone()),
            Self::Config(config) => (SubjectKind::Config, config.key()?.full().clone()),
            Self::Topic { topic } => (SubjectKind::Topic, topic.parse::<topics::Name>()?.shared().clone()),
            Self::Client { id } => (SubjectKind::Client, id.as_str().into()),
            Self::Namespace { id } => (SubjectKind::Namespace, id.as_str().into()),
            Self::Account { name } => (SubjectKind::User, name.as_str().into()),
            Self::Server { part } => (SubjectKind::Server, part.as_str().into()),
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service(ServiceName { namespace, group, service }) => {
                write!(f, "service {namespace}/{group}/{service}")
            }
            Self::Config(ConfigName { namespace, group, data_id }) => write!(f, "config {namespace}/{group}/{data_id}"),
            Self::Topic { topic } => write!(f, "topic {topic}"),
            Self::Client { id } => write!(f, "client {id}"),
            Self::Namespace { id } => write!(f, "namespace {id}"),
            Self::Account { name } => write!(f, "account {name}"),
            Self::Server { part } => write!(f, "server {part}"),
        }
    }
}

impl From<Noted> for Happening {
    fn from(Noted { node, entry }: Noted) -> Self {
        let event = match entry.event {
            Event::Connected => "connected",
            Event::Ended(_) => "ended",
            Event::Registered(_) => "registered",
            Event::Updated(_) => "updated",
            Event::Removed(..) => "removed",
            Event::Provisional(..) => "provisional",
            Event::Restored(_) => "restored",
            Event::Returned(_) => "returned",
            Event::ChannelRegistered(_) => "channel_registered",
            Event::ChannelUnregistered(_) => "channel_unregistered",
            Event::Subscribed => "subscribed",
            Event::Unsubscribed => "unsubscribed",
            Event::Pushed(_) => "pushed",
            Event::PushTimedOut | Event::PushRefused => "push_failed",
            Event::Action(_) => "action",
            Event::Remark(_) => "remark",
        };
        Self {
            epoch_ms: entry.epoch_ms,
            node,
            subject: Subject::of(entry.kind, &entry.subject),
            event: event.into(),
            what: entry.event.to_string(),
            by: entry.by.to_string(),
            client: if let Actor::Client(profile) = &entry.by { Some(profile.id.to_string()) } else { None },
        }
    }
}
