use http::StatusCode;
use rollcall_operations::{Code, Failure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClientError {
    #[error("cannot call {server}: {cause}; ROLLCALL_SERVER names the server")]
    Unreachable { server: String, cause: String },
    #[error("{0}{hint}", hint = hint(.0))]
    Refused(#[from] Failure),
    #[error("the answer ({0}: {1:.200}) is not one of Rollcall's API; is ROLLCALL_SERVER its admin port?")]
    Foreign(StatusCode, String),
    /// What went wrong on this machine, and why.
    #[error("cannot {0}: {1}")]
    Local(String, std::io::Error),
    #[error("the program ended with the status {0}")]
    ProgramFailed(u8),
}

fn hint(failure: &Failure) -> &'static str {
    if failure.code == Code::Unauthenticated { " (ROLLCALL_TOKEN or ROLLCALL_PASSWORD gives credentials)" } else { "" }
}

impl ClientError {
    /// As `docs/cli.md` lists them.
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Foreign(..) | Self::Local(..) => 1,
            Self::Unreachable { .. } => 6,
            Self::ProgramFailed(code) => *code,
            Self::Refused(failure) => match failure.code {
                Code::Invalid | Code::TooLarge | Code::WrongMethod => 2,
                Code::NotFound => 4,
                Code::Unauthenticated | Code::Forbidden | Code::Throttled => 5,
                Code::Unavailable => 6,
                Code::Conflict => 7,
            },
        }
    }

    pub(crate) fn is(&self, code: Code) -> bool {
        matches!(self, Self::Refused(failure) if failure.code == code)
    }

    /// Whether the same call may work in a moment. A proxy answers for a server that is restarting.
    pub(crate) fn may_pass(&self) -> bool {
        self.is(Code::Unavailable)
            || matches!(self, Self::Unreachable { .. })
            || matches!(self, Self::Foreign(status, _) if status.is_server_error())
    }
}
