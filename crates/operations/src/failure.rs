use std::fmt::Display;

use rollcall_access::{AccountError, Denied, PermissionError};
use rollcall_config::{ConfigError, Invalid};
use rollcall_node::cluster::ClusterError;
use rollcall_node::namespaces::NamespaceError;
use rollcall_node::naming::NamingError;
use rollcall_registry::ClientError;
use rollcall_registry::services::{MetadataTooLarge, NameError};
use rollcall_registry::topics::InvalidName;
use rollcall_store::{MembershipError, StoreError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why an operation was not done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub code: Code,
    /// For people. Its wording may change.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    WrongMethod,
    Conflict,
    TooLarge,
    Throttled,
    Unavailable,
}

impl Code {
    pub fn because(self, message: impl Display) -> Failure {
        Failure { code: self, message: message.to_string() }
    }
}

/// For each error type, how its value chooses the code.
macro_rules! failure_from {
    ($($error:ty: $value:pat => $code:expr;)*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                let $value = &error;
                $code.because(&error)
            }
        }
    )*};
}

failure_from! {
    NameError: _ => Code::Invalid;
    InvalidName: _ => Code::Invalid;
    Invalid: _ => Code::Invalid;
    PermissionError: _ => Code::Invalid;
    MetadataTooLarge: _ => Code::TooLarge;
    ClientError: _ => Code::Conflict;
    Denied: denied => code_of_denial(denied);
    StoreError: error => code_of_store_error(error);
    NamingError: error => match error {
        NamingError::Denied(denied) => code_of_denial(denied),
        NamingError::Store(error) => code_of_store_error(error),
        NamingError::NoSuchService(_) | NamingError::NoSuchInstance(_) => Code::NotFound,
        NamingError::Metadata(_) => Code::TooLarge,
        NamingError::BadProbe(_) => Code::Invalid,
        NamingError::StillInDoubt(_) => Code::Unavailable,
        _ => Code::Conflict,
    };
    NamespaceError: error => match error {
        NamespaceError::Denied(denied) => code_of_denial(denied),
        NamespaceError::Store(error) => code_of_store_error(error),
        _ => Code::Invalid,
    };
    ConfigError: error => match error {
        ConfigError::Denied(denied) => code_of_denial(denied),
        ConfigError::Store(error) => code_of_store_error(error),
        ConfigError::Changed => Code::Conflict,
        ConfigError::NoSuchChange(_) => Code::NotFound,
        _ => Code::Invalid,
    };
    AccountError: error => match error {
        AccountError::Denied(denied) => code_of_denial(denied),
        AccountError::Store(_) | AccountError::Random(_) => Code::Unavailable,
        AccountError::Missing(..) => Code::NotFound,
        AccountError::Exists(..) | AccountError::TooMany(..) | AccountError::IsAdmin(_) | AccountError::LastAdmin => {
            Code::Conflict
        }
        _ => Code::Invalid,
    };
    ClusterError: error => match error {
        ClusterError::Denied(denied) => code_of_denial(denied),
        ClusterError::Membership(MembershipError::NoSuchMember(_)) => Code::NotFound,
        ClusterError::Membership(MembershipError::Failed(_)) => Code::Unavailable,
        _ => Code::Conflict,
    };
}

fn code_of_denial(denied: &Denied) -> Code {
    match denied {
        Denied::Forbidden(_) => Code::Forbidden,
        Denied::Throttled => Code::Throttled,
        _ => Code::Unauthenticated,
    }
}

fn code_of_store_error(error: &StoreError) -> Code {
    if matches!(error, StoreError::TooLarge { .. }) { Code::TooLarge } else { Code::Unavailable }
}
