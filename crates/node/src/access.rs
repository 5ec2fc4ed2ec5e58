//! What the node lends to access control.

use std::net::SocketAddr;

use rollcall_access::{Caller, Host};
use rollcall_registry::journal::{Actor, Event, SubjectKind};
use rollcall_store::Store;

use crate::{Node, operator};

impl Host for Node {
    fn store(&self) -> &Store {
        Node::store(self)
    }

    fn epoch_ms(&self) -> u64 {
        self.now().epoch_ms
    }

    fn note_change(&self, by: Option<&Caller>, subject: &str, what: String) {
        let by = by.map_or(Actor::Server, operator);
        tracing::info!(subject, what, by = by.to_string(), "accounts changed");
        self.journal().record(self.now(), SubjectKind::User, &subject.into(), by, Event::Action(what.into()));
    }

    fn note_refused_login(&self, from: SocketAddr, user: &str, why: &'static str) {
        let event = Event::Remark(format!("was refused a login: {why}").into());
        self.journal().record(self.now(), SubjectKind::User, &user.into(), Actor::operator(from, None), event);
    }
}
