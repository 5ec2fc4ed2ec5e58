//! What a unary request type is, and the table of all of them.

use futures_util::future::BoxFuture;
use rollcall_access::{Caller, Entry};
use serde::Deserialize;

use super::envelope::Payload;
use super::framing::Status;
use super::handshake;
use super::session::Session;
use crate::Nacos;
use crate::json::{Object, Pieces, read_object};
use crate::refusal::Refusal;

pub(crate) struct Operation {
    pub(crate) request: &'static str,
    pub(crate) reply: &'static str,
    pub(crate) entry: Entry,
    /// JSON members without which the Rust SDK cannot read the reply, even when it is a refusal.
    pub(crate) refusal_members: &'static str,
    pub(crate) handle: Handler,
}

pub(crate) type Handler = for<'a> fn(Call<'a>) -> BoxFuture<'a, Outcome>;
pub(crate) type Outcome = Result<Pieces, Failure>;

impl Operation {
    pub(crate) const fn new(request: &'static str, reply: &'static str, entry: Entry, handle: Handler) -> Self {
        Self { request, reply, entry, refusal_members: "", handle }
    }

    pub(crate) const fn refusing_with(self, refusal_members: &'static str) -> Self {
        Self { refusal_members, ..self }
    }
}

pub(crate) fn operations() -> impl Iterator<Item = &'static Operation> {
    [handshake::OPERATIONS, crate::naming::grpc::OPERATIONS, crate::config::grpc::OPERATIONS].into_iter().flatten()
}

pub(crate) struct Call<'a> {
    pub(crate) nacos: &'a Nacos,
    pub(crate) session: &'a Session,
    pub(crate) caller: Caller,
    pub(crate) payload: &'a Payload,
}

impl<'a> Call<'a> {
    pub(crate) fn body<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        read_object(self.payload.body())
            .map_err(|error| Failure::Error(502, format!("cannot read the request: {error}")))
    }
}

/// The start of every good reply. SDKs differ in which of the three members they trust.
pub(crate) fn success() -> Object {
    Object::starting_with(r#""resultCode":200,"errorCode":0,"success":true"#)
}

pub(crate) enum Failure {
    /// Goes out in the request's own reply type, with this `errorCode`. SDKs hand it to the application.
    Typed(i32, String),
    /// Goes out as an `ErrorResponse`. SDKs try again and then doubt the connection, so it is not for routine refusals.
    Error(i32, String),
    Status(Status),
}

impl<E: Into<Refusal>> From<E> for Failure {
    fn from(error: E) -> Self {
        let Refusal { code, detail } = error.into();
        Self::Typed(code.status.as_u16().into(), detail)
    }
}
