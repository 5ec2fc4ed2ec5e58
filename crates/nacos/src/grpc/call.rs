//! One unary call, from its stream to its reply.

use std::future::poll_fn;

use h2::RecvStream;
use h2::server::SendResponse;
use http::StatusCode;
use rollcall_node::Answered;

use super::backlog::Backlog;
use super::envelope::{Message, Payload, seal};
use super::framing::{self, Inflow, Status};
use super::handshake::{HEALTH_CHECK, SERVER_CHECK};
use super::operation::{Call, Failure, Operation, Outcome, operations};
use super::session::Session;
use crate::json::Object;
use crate::{Nacos, credentials};

pub(super) async fn answer(
    nacos: &Nacos,
    session: &Session,
    backlog: &Backlog<'_>,
    body: RecvStream,
    respond: SendResponse<Message>,
) {
    let mut inflow = Inflow::new(body, backlog);
    let message = poll_fn(|context| inflow.poll_message(context)).await;
    let replied = match message.and_then(|message| Payload::read(message.ok_or(Status::CUT_SHORT)?)) {
        Ok(payload) => reply_to(nacos, session, backlog, &payload).await,
        Err(status) => Err(status),
    };
    match replied {
        Ok(message) => framing::reply(respond, message),
        Err(status) => return framing::refuse(respond, status),
    }
    // Dropping a stream that the client has not ended yet would reset it, which some clients take for a failure.
    while let Ok(Some(_)) = poll_fn(|context| inflow.poll_message(context)).await {}
}

async fn reply_to(
    nacos: &Nacos,
    session: &Session,
    backlog: &Backlog<'_>,
    payload: &Payload,
) -> Result<Message, Status> {
    let failed = |code: i32, message: String| {
        Object::starting_with(r#""resultCode":500,"success":false"#)
            .member("errorCode", &code)
            .member("message", &message)
    };
    let mut known = operations().zip(&nacos.grpc_requests);
    let Some((operation, counter)) = known.find(|(operation, _)| operation.request.as_bytes() == payload.kind()) else {
        nacos.grpc_requests.last().inspect(|unknown| unknown.count(Answered::NotFound));
        let kind: String = String::from_utf8_lossy(payload.kind()).chars().take(100).collect();
        return Ok(seal("ErrorResponse", failed(302, format!("unknown request type '{kind}'")).end()));
    };
    let outcome = run(operation, nacos, session, backlog, payload).await;
    counter.count(match outcome {
        Ok(_) => Answered::Ok,
        // Nacos's code for a missing config. The others are HTTP's.
        Err(Failure::Typed(300, _)) => Answered::NotFound,
        Err(Failure::Typed(code, _)) => {
            StatusCode::from_u16(code as u16).map_or(Answered::Failed, Answered::with_status)
        }
        Err(Failure::Error(..) | Failure::Status(_)) => Answered::Invalid,
    });
    match outcome {
        Ok(reply) => Ok(seal(operation.reply, reply)),
        Err(Failure::Typed(code, message)) => {
            Ok(seal(operation.reply, failed(code, message).raw(operation.refusal_members).end()))
        }
        Err(Failure::Error(code, message)) => Ok(seal("ErrorResponse", failed(code, message).end())),
        Err(Failure::Status(status)) => Err(status),
    }
}

async fn run(
    operation: &Operation,
    nacos: &Nacos,
    session: &Session,
    backlog: &Backlog<'_>,
    payload: &Payload,
) -> Outcome {
    session.heard(nacos.node().now().tick);
    if operation.request != SERVER_CHECK && !session.await_setup().await {
        // Go and Python take error 301 on a health check for healthy, and would never register again.
        return Err(match operation.request {
            HEALTH_CHECK => Failure::Status(Status::RECONNECT),
            _ => Failure::Error(301, "Connection is unregistered.".into()),
        });
    }
    let offered = || credentials::offered(|name| payload.header(name));
    let caller = nacos.gate.admit(operation.entry, session.peer, offered).await?;
    if caller.user().is_some() {
        backlog.vouch();
    }
    (operation.handle)(Call { nacos, session, caller, payload }).await
}
