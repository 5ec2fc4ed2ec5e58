//! What the machines, the clients and the faults of one run share.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use rollcall_access::Caller;
use rollcall_registry::services::ServiceKey;
use rollcall_registry::topics::Name;
use tokio::sync::oneshot;

use crate::history::{History, Millis};
use crate::machine::{Machine, Server};

pub(crate) const GRACE: Duration = Duration::from_secs(20);
/// The last is an NSQ topic, and the others are services.
pub(crate) const SUBJECTS: usize = 3;
pub(crate) const TOPIC: usize = SUBJECTS - 1;

pub(crate) struct World {
    pub(crate) machines: Vec<Machine>,
    pub(crate) history: RefCell<History>,
    pub(crate) now: Cell<Millis>,
    /// Cleared when the faults are over, after which no provider starts or ends.
    pub(crate) churning: Cell<bool>,
}

pub(crate) fn caller() -> Caller {
    Caller::local(([127, 0, 0, 1], fastrand::u16(1..)).into())
}

#[expect(clippy::unwrap_used, reason = "the name is legal")]
pub(crate) fn service(subject: usize) -> ServiceKey {
    ServiceKey::new("", "group", &format!("service-{subject}")).unwrap()
}

#[expect(clippy::unwrap_used, reason = "the name is legal")]
pub(crate) fn topic() -> Name {
    "events".parse().unwrap()
}

pub(crate) async fn pause(millis: Range<Millis>) {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(millis))).await;
}

impl World {
    pub(crate) fn mishap(&self, what: impl ToString) {
        self.history.borrow_mut().mishaps.push((self.now.get(), what.to_string()));
    }

    /// Notes an error where there must be none.
    pub(crate) fn insist<T>(&self, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome.map_err(|error| self.mishap(error)).ok()
    }

    /// A node that is serving, the first from `preferred` on. Waits if there is none.
    pub(crate) async fn node_from(&self, preferred: usize) -> usize {
        loop {
            let mut nodes = (preferred..).map(|node| node % self.machines.len()).take(self.machines.len());
            match nodes.find(|&node| self.machines[node].is_serving()) {
                Some(node) => return node,
                None => pause(100..500).await,
            }
        }
    }

    pub(crate) async fn any_node(&self) -> usize {
        self.node_from(fastrand::usize(..self.machines.len())).await
    }

    /// Runs `visit` in the node's process, as its front would. Gives `None` if the process ends first.
    pub(crate) async fn visit<T: 'static>(
        self: &Rc<Self>,
        node: usize,
        visit: impl AsyncFnOnce(&Self, &Server) -> T + 'static,
    ) -> Option<T> {
        let ((reply, outcome), world) = (oneshot::channel(), Rc::clone(self));
        self.machines[node]
            .submit(Box::new(|server| Box::pin(async move { drop(reply.send(visit(&world, &server).await)) })));
        outcome.await.ok()
    }
}
