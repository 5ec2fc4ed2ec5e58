//! Answers put together from several servers, some of which may fail.

use std::fmt;

use futures_util::future::join_all;
use rollcall_access::Denied;

use crate::upstream::{Address, CallError};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{address}: {cause}")]
pub struct Failure {
    pub address: Address,
    pub cause: CallError,
}

#[derive(Debug, Default)]
pub struct Failures(pub Vec<Failure>);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Failure::to_string).collect::<Vec<_>>().join("; "))
    }
}

/// An answer that leaves out the servers in `failures`.
#[derive(Debug)]
pub struct Partial<T> {
    pub value: T,
    pub failures: Failures,
}

#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("failed to query any {0}: {1}")]
    NoAnswer(&'static str, Failures),
    #[error("no nsqd carried out the action: {0}")]
    NotCarriedOut(Failures),
    #[error("topic {0:?} was not found")]
    UnknownTopic(String),
    #[error("topic {topic:?} was deleted from the directory but is still on {nodes}, and will be listed again")]
    Unlisted { topic: String, nodes: String },
    #[error("no registered nsqd has that address")]
    UnknownNode,
}

impl<T> Partial<T> {
    pub(super) fn map<U>(self, change: impl FnOnce(T) -> U) -> Partial<U> {
        Partial { value: change(self.value), failures: self.failures }
    }

    /// Takes the value of one step of a longer job, whose failures are gathered in `all`.
    pub(super) fn noting(self, all: &mut Failures) -> T {
        all.0.extend(self.failures.0);
        self.value
    }

    /// Adds the failures of the steps before.
    pub(super) fn after(self, mut failures: Failures) -> Self {
        Self { value: self.noting(&mut failures), failures }
    }
}

impl<T> Partial<Vec<T>> {
    /// Waits for all the calls at once. The values keep their order.
    pub(super) async fn gather<F>(calls: impl IntoIterator<Item = (Address, F)>) -> Self
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let (addresses, calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let mut gathered = Self { value: Vec::new(), failures: Failures::default() };
        for (address, outcome) in addresses.into_iter().zip(join_all(calls).await) {
            match outcome {
                Ok(value) => gathered.value.push(value),
                Err(cause) => gathered.failures.0.push(Failure { address, cause }),
            }
        }
        gathered
    }

    /// Having nobody to ask is not a failure.
    pub(super) fn all_failed(&self) -> bool {
        self.value.is_empty() && !self.failures.0.is_empty()
    }

    /// Whether every server answered that it has no such topic or channel.
    pub(super) fn none_had_it(&self) -> bool {
        self.all_failed() && self.failures.0.iter().all(|failure| failure.cause.is_not_found())
    }

    pub(super) fn or_no_answer_from(self, servers: &'static str) -> Result<Self, AdminError> {
        if self.all_failed() { Err(AdminError::NoAnswer(servers, self.failures)) } else { Ok(self) }
    }
}
