//! Why a request fails, and how each of Nacos's protocols spells that.

use std::fmt::Display;

use http::StatusCode;
use rollcall_access::Denied;
use rollcall_net::{BodyError, ParamsError};
use rollcall_node::namespaces::NamespaceError;
use rollcall_node::naming::NamingError;
use rollcall_registry::ClientError;
use rollcall_registry::services::{MetadataTooLarge, NameError, RegisterError};
use rollcall_store::StoreError;

/// One of Nacos's result codes, as the v2 and v3 routes give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Code {
    pub(crate) number: u32,
    pub(crate) summary: &'static str,
    /// Over gRPC this is the `errorCode`.
    pub(crate) status: StatusCode,
}

impl Code {
    pub(crate) const PARAMETER_MISSING: Self = Self::bad_request(10000, "parameter missing");
    pub(crate) const ACCESS_DENIED: Self = Self::new(10001, "access denied", StatusCode::FORBIDDEN);
    pub(crate) const DATA_ACCESS: Self = Self::new(10002, "data access error", StatusCode::INTERNAL_SERVER_ERROR);
    pub(crate) const PARAMETER_INVALID: Self = Self::bad_request(20002, "parameter validate error");
    pub(crate) const NOT_FOUND: Self = Self::new(20004, "resource not found", StatusCode::NOT_FOUND);
    pub(crate) const WEIGHT: Self = Self::bad_request(21001, "weight error");
    pub(crate) const INSTANCE_METADATA: Self = Self::bad_request(21002, "instance metadata error");
    pub(crate) const INSTANCE_NOT_FOUND: Self = Self::new(21003, "instance not found", StatusCode::OK);
    pub(crate) const INSTANCE: Self = Self::bad_request(21004, "instance error");
    pub(crate) const SERVICE_METADATA: Self = Self::bad_request(21005, "service metadata error");
    pub(crate) const SELECTOR: Self = Self::bad_request(21006, "selector error");
    pub(crate) const SERVICE_EXISTS: Self = Self::bad_request(21007, "service already exist");
    pub(crate) const SERVICE_MISSING: Self = Self::bad_request(21008, "service not exist");
    pub(crate) const SERVICE_NOT_EMPTY: Self = Self::bad_request(21009, "service delete failure");
    pub(crate) const NAMESPACE_ILLEGAL: Self = Self::bad_request(22000, "illegal namespace");
    pub(crate) const NAMESPACE_MISSING: Self = Self::new(22001, "namespace not exist", StatusCode::NOT_FOUND);
    pub(crate) const NAMESPACE_EXISTS: Self = Self::bad_request(22002, "namespace already exist");
    /// Nacos's code for whatever has none of its own.
    pub(crate) const OTHER: Self = Self::bad_request(30000, "server error");

    pub(crate) const fn new(number: u32, summary: &'static str, status: StatusCode) -> Self {
        Self { number, summary, status }
    }

    pub(crate) const fn bad_request(number: u32, summary: &'static str) -> Self {
        Self::new(number, summary, StatusCode::BAD_REQUEST)
    }

    pub(crate) const fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn because(self, detail: impl Display) -> Refusal {
        Refusal { code: self, detail: detail.to_string() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub(crate) code: Code,
    pub(crate) detail: String,
}

impl Refusal {
    /// The opening words are Nacos's, which people search for.
    pub(crate) fn invalid(cause: impl Display) -> Self {
        Code::PARAMETER_INVALID.because(format_args!("Param check invalid: {cause}"))
    }

    /// Replaces one code by another, for the routes that report a cause in their own way.
    pub(crate) fn recoded(self, from: Code, to: Code) -> Self {
        if self.code == from { Self { code: to, ..self } } else { self }
    }
}

impl From<NamingError> for Refusal {
    fn from(error: NamingError) -> Self {
        let code = match &error {
            NamingError::Denied(_) => Code::ACCESS_DENIED,
            NamingError::Register(RegisterError::WrongKind { .. }) | NamingError::Probed(_) => Code::OTHER,
            NamingError::Register(RegisterError::Client(ClientError::Ended)) | NamingError::StillInDoubt(_) => {
                Code::OTHER.with_status(StatusCode::SERVICE_UNAVAILABLE)
            }
            NamingError::Register(_) => Code::INSTANCE,
            NamingError::Metadata(_) => Code::INSTANCE_METADATA,
            NamingError::NoSuchService(_) => Code::SERVICE_MISSING,
            NamingError::ServiceExists(_) => Code::SERVICE_EXISTS,
            NamingError::ServiceNotEmpty(_) => Code::SERVICE_NOT_EMPTY,
            NamingError::NoSuchInstance(_) => Code::NOT_FOUND,
            NamingError::BadProbe(_) | NamingError::TooManyClusters(_) => Code::PARAMETER_INVALID,
            NamingError::Store(_) => Code::DATA_ACCESS,
        };
        code.because(error)
    }
}

impl From<NamespaceError> for Refusal {
    fn from(error: NamespaceError) -> Self {
        let code = match &error {
            NamespaceError::Denied(_) => Code::ACCESS_DENIED,
            NamespaceError::Id(_)
            | NamespaceError::DisplayName
            | NamespaceError::Description
            | NamespaceError::BuiltIn => Code::NAMESPACE_ILLEGAL,
            NamespaceError::Exists(_) => Code::NAMESPACE_EXISTS,
            NamespaceError::Missing(_) => Code::NAMESPACE_MISSING,
            NamespaceError::Store(_) => Code::DATA_ACCESS,
        };
        code.because(error)
    }
}

impl From<Denied> for Refusal {
    fn from(error: Denied) -> Self {
        Code::ACCESS_DENIED.because(error)
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Code::DATA_ACCESS.because(error)
    }
}

impl From<NameError> for Refusal {
    fn from(error: NameError) -> Self {
        Self::invalid(error)
    }
}

impl From<MetadataTooLarge> for Refusal {
    fn from(error: MetadataTooLarge) -> Self {
        Self::invalid(error)
    }
}

impl From<ParamsError> for Refusal {
    fn from(error: ParamsError) -> Self {
        Code::PARAMETER_INVALID.because(error)
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        let status = match error {
            BodyError::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            BodyError::TooSlow => StatusCode::REQUEST_TIMEOUT,
            BodyError::Broken(_) => StatusCode::BAD_REQUEST,
        };
        Code::PARAMETER_INVALID.with_status(status).because(error)
    }
}
