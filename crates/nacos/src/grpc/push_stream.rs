//! The bidirectional stream: the setup and acknowledgements come up, and pushes go down.

use std::task::{Context, Poll};

use h2::SendStream;
use rollcall_registry::Now;
use rollcall_registry::delivery::PushId;
use serde::Deserialize;

use super::envelope::{Message, Payload};
use super::framing::{self, Coding, Inflow, Status};
use super::handshake::set_up;
use super::session::Session;
use crate::Nacos;
use crate::json::{Scalar, read_object};

/// HTTP/2 keeps room for as many frames as were ever queued at once, so it is given a few at a time.
const PUSHES_PER_POLL: usize = 3;

pub(super) struct PushStream<'a> {
    up: Inflow<'a>,
    down: SendStream<Message>,
    coding: Coding,
    /// The push that is handed over but does not fit the client's window or the send buffer yet.
    /// Nothing more is rendered until it does.
    leaving: Option<PushId>,
}

/// Only these two members count: SDKs name the reply's type and fill `success` in ways of their own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer<'a> {
    #[serde(borrow)]
    request_id: Scalar<'a>,
    result_code: Scalar<'a>,
}

impl<'a> PushStream<'a> {
    pub(super) fn new(up: Inflow<'a>, down: SendStream<Message>, coding: Coding) -> Self {
        Self { up, down, coding, leaving: None }
    }

    /// Does all that can be done now. An error means that the stream is over.
    pub(super) fn poll(
        &mut self,
        context: &mut Context<'_>,
        nacos: &Nacos,
        session: &Session,
        now: Now,
    ) -> Result<(), Status> {
        while let Poll::Ready(message) = self.up.poll_message(context) {
            let payload = Payload::read(message?.ok_or(Status::RECONNECT)?)?;
            session.heard(now.tick);
            if payload.kind() == b"ConnectionSetupRequest" {
                let acknowledgement = set_up(nacos, session, &payload)?;
                let urgent = &mut session.state().urgent;
                urgent.clear();
                urgent.extend(acknowledgement.map(Box::new));
            } else if let Ok(Answer { request_id, result_code }) = read_object(payload.body())
                && let Some(id) = request_id.integer()
            {
                session.state().outbox.answered(id, result_code.number(200.0) == Some(200.0), now);
            }
        }
        self.write(context, nacos, session, now).map_err(|_| Status::CANCELLED)
    }

    fn write(
        &mut self,
        context: &mut Context<'_>,
        nacos: &Nacos,
        session: &Session,
        now: Now,
    ) -> Result<(), h2::Error> {
        let state = &mut *session.state();
        for _ in 0..PUSHES_PER_POLL {
            if let Some(id) = self.leaving {
                while self.down.capacity() == 0 {
                    match self.down.poll_capacity(context) {
                        Poll::Ready(grown) => grown.unwrap_or(Err(h2::Reason::CANCEL.into()))?,
                        Poll::Pending => return Ok(()),
                    };
                }
                state.outbox.written(id, now);
                self.leaving = None;
            }
            let next = match state.urgent.pop_front() {
                None => state.outbox.next(now, context.waker(), |subscription, target, id| {
                    target.render(nacos, subscription, id, self.coding)
                }),
                Some(urgent) => Some((0, *urgent)),
            };
            let Some((id, message)) = next else { return Ok(()) };
            self.down.send_data(message, false)?;
            // Room for one byte more shows that the message itself has found room.
            self.down.reserve_capacity(1);
            self.leaving = Some(id);
        }
        context.waker().wake_by_ref();
        Ok(())
    }

    /// Whether the stream could take a push now.
    pub(super) fn is_free(&self) -> bool {
        self.leaving.is_none()
    }

    /// With an error status, because Python does not reconnect after a clean end.
    pub(super) fn end(self, session: &Session, status: Status, now: Now) {
        let mut state = session.state();
        self.leaving.into_iter().for_each(|id| state.outbox.written(id, now));
        state.has_stream = false;
        framing::abort(self.down, status);
    }
}
