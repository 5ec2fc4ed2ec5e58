use std::fmt::Display;

use http::StatusCode;
use rollcall_access::Denied;
use rollcall_net::Response;
use rollcall_node::cluster::ClusterError;
use rollcall_store::MembershipError;
use serde::{Deserialize, Serialize};

/// Why a call failed.
#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    body: ProblemBody,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProblemBody {
    pub message: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, body: ProblemBody { message: message.to_string() } }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn into_response(self) -> Response {
        rollcall_net::json(self.status, &self.body)
    }
}

impl From<Denied> for Problem {
    fn from(denied: Denied) -> Self {
        Self::new(StatusCode::FORBIDDEN, denied)
    }
}

impl From<ClusterError> for Problem {
    fn from(error: ClusterError) -> Self {
        let status = match error {
            ClusterError::Denied(denied) => return denied.into(),
            ClusterError::Membership(MembershipError::NoSuchMember(_)) => StatusCode::NOT_FOUND,
            ClusterError::Membership(MembershipError::Failed(_)) => StatusCode::SERVICE_UNAVAILABLE,
            ClusterError::Standalone | ClusterError::Behind(_) | ClusterError::Membership(_) => StatusCode::CONFLICT,
        };
        Self::new(status, error)
    }
}
