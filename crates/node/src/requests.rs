//! How many requests each front has answered. Operations are named by the fronts' own tables, never by a caller.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::StatusCode;
use parking_lot::Mutex;
use rollcall_net::{Handler, Request, Response};
use rollcall_registry::meters::Tallies;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answered {
    Ok,
    NotFound,
    /// For want of credentials or rights.
    Denied,
    /// Through the caller's fault.
    Invalid,
    /// Through the server's.
    Failed,
}

impl Answered {
    const NAMES: [&str; 5] = ["ok", "not_found", "denied", "invalid", "failed"];

    pub fn with_status(status: StatusCode) -> Self {
        match status.as_u16() {
            ..400 => Self::Ok,
            401 | 403 => Self::Denied,
            404 | 501 => Self::NotFound,
            400..500 => Self::Invalid,
            500.. => Self::Failed,
        }
    }
}

/// Counts one operation's requests, without a lock.
#[derive(Clone, Debug, Default)]
pub struct RequestCounter(Arc<Tallies<{ Answered::NAMES.len() }>>);

impl RequestCounter {
    pub fn count(&self, answered: Answered) {
        self.0.add(answered as usize, 1);
    }

    /// Counts every request of a port as this one operation.
    pub fn around(self, handler: impl Handler) -> Arc<impl Handler> {
        Arc::new(Counted { counter: self, handler })
    }
}

struct Counted<H> {
    counter: RequestCounter,
    handler: H,
}

impl<H: Handler> Handler for Counted<H> {
    const HAS_PAGES: bool = H::HAS_PAGES;

    async fn handle(&self, request: Request) -> Response {
        let response = self.handler.handle(request).await;
        self.counter.count(Answered::with_status(response.status()));
        response
    }
}

#[derive(Debug, Default)]
pub struct Requests(Mutex<BTreeMap<(&'static str, String), RequestCounter>>);

impl Requests {
    /// Call this at the start, and keep the counter.
    pub fn counter(&self, protocol: &'static str, operation: impl Into<String>) -> RequestCounter {
        self.0.lock().entry((protocol, operation.into())).or_default().clone()
    }

    /// Gives the protocol, the operation, the outcome and the count, for each operation that has been asked for.
    /// Its other outcomes come as zeros, so that their first occurrence shows as a rise.
    pub fn for_each(&self, mut visit: impl FnMut(&str, &str, &str, u64)) {
        for ((protocol, operation), counter) in &*self.0.lock() {
            let counts = counter.0.read();
            if counts.iter().any(|&count| count > 0) {
                Answered::NAMES
                    .iter()
                    .zip(counts)
                    .for_each(|(outcome, count)| visit(protocol, operation, outcome, count));
            }
        }
    }
}
