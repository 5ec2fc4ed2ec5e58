//! The task of one connection.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use h2::server::{self, SendResponse};
use h2::{Reason, RecvStream};
use http::Request;
use rollcall_net::{Connection, SelfWakes, Stream};
use rollcall_registry::{Ending, Now, Tick};
use tokio::time::{Sleep, sleep, timeout};

use super::backlog::Backlog;
use super::call;
use super::cork::Cork;
use super::envelope::Message;
use super::framing::{self, Coding, Inflow, Status};
use super::push_stream::PushStream;
use super::session::Session;
use crate::Nacos;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CONCURRENT_CALLS: u32 = 1024;
const MAX_HEADER_BYTES: u32 = 16 * 1024;
const RECEIVE_WINDOW_BYTES: u32 = 1024 * 1024;
/// How many bytes of pushes may wait for the socket before no more are rendered.
const SEND_BUDGET_BYTES: usize = 256 * 1024;

/// Serves the connection until it closes, falls silent or `stopping` completes, and then ends all that it held.
pub(crate) async fn converse(nacos: Arc<Nacos>, connection: Connection, stopping: impl Future<Output = ()>) {
    // A client that this node has just sent away must not come back.
    if nacos.node().is_stopping() {
        return;
    }
    let session = Session::open(&nacos, connection.peer);
    let mut closer = Closer { nacos: &nacos, session: &session, ending: Ending::Closed };
    let socket = Cork::new(connection.stream);
    let mut serving = pin!(serve(&nacos, &session, &socket, stopping));
    closer.ending = poll_fn(|context| match (serving.as_mut().poll(context), socket.poll_release(context)) {
        (Poll::Pending, Poll::Ready(Err(_))) => Poll::Ready(Ending::Closed),
        (served, _) => served,
    })
    .await;
}

/// A guard, so that not even a panic leaves a ghost behind.
struct Closer<'a> {
    nacos: &'a Nacos,
    session: &'a Session,
    ending: Ending,
}

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.session.close(self.nacos, self.ending);
    }
}

async fn serve(nacos: &Nacos, session: &Session, socket: &Cork<Stream>, stopping: impl Future<Output = ()>) -> Ending {
    let mut stopping = pin!(stopping);
    let http2 = tokio::select! {
        http2 = Box::pin(shake_hands(socket)) => http2,
        () = &mut stopping => None,
    };
    let Some(http2) = http2 else { return Ending::BrokeProtocol };
    let backlog = Backlog::new(nacos.gate.needs_credentials_from(session.peer.ip()), &nacos.backlog_of_strangers);
    let timer = pin!(sleep(Duration::ZERO));
    let mut conversation = Conversation {
        nacos,
        session,
        backlog: &backlog,
        http2,
        calls: FuturesUnordered::new(),
        stream: None,
        timer,
        armed: Tick::START,
        probed: None,
    };
    let wakes = SelfWakes::of_this_task().await;
    let mut poll = |context: &mut Context<'_>| {
        let ending = match conversation.poll(context, &wakes) {
            Poll::Pending => stopping.as_mut().poll(context).map(|()| Ending::ServerStopped),
            ended => ended,
        };
        ending.map(|ending| conversation.take_leave(context, ending))
    };
    poll_fn(|_| wakes.absorb(&mut poll)).await
}

type Http2<'a> = Box<server::Connection<&'a Cork<Stream>, Message>>;

/// This future and its result are boxed, or the task of every connection would keep room for several copies of them.
async fn shake_hands(socket: &Cork<Stream>) -> Option<Http2<'_>> {
    let handshake = server::Builder::new()
        .max_concurrent_streams(MAX_CONCURRENT_CALLS)
        .max_header_list_size(MAX_HEADER_BYTES)
        .initial_window_size(RECEIVE_WINDOW_BYTES)
        .initial_connection_window_size(RECEIVE_WINDOW_BYTES)
        .max_send_buffer_size(SEND_BUDGET_BYTES)
        .handshake(socket);
    timeout(HANDSHAKE_TIMEOUT, handshake).await.ok()?.ok().map(Box::new)
}

struct Conversation<'a> {
    nacos: &'a Nacos,
    session: &'a Session,
    backlog: &'a Backlog<'a>,
    http2: Http2<'a>,
    /// The calls that could not be answered at once.
    calls: FuturesUnordered<BoxFuture<'a, ()>>,
    stream: Option<PushStream<'a>>,
    timer: Pin<&'a mut Sleep>,
    armed: Tick,
    /// The moment of last contact for which a probe has been sent.
    probed: Option<Tick>,
}

impl Conversation<'_> {
    fn poll(&mut self, context: &mut Context<'_>, wakes: &SelfWakes) -> Poll<Ending> {
        loop {
            // This poll writes what the last call has answered, so that needs no further turn.
            wakes.forget();
            match self.http2.poll_accept(context) {
                Poll::Ready(Some(Ok((request, respond)))) => self.accept(context, request, respond),
                Poll::Ready(Some(Err(error))) if error.is_library() => return Poll::Ready(Ending::BrokeProtocol),
                Poll::Ready(_) => return Poll::Ready(Ending::Closed),
                Poll::Pending => break,
            }
        }
        self.session.task.register(context.waker());
        while !self.calls.is_empty() && self.calls.poll_next_unpin(context).is_ready() {}
        let now = self.nacos.node().now();
        if let Some(Err(status)) =
            self.stream.as_mut().map(|stream| stream.poll(context, self.nacos, self.session, now))
        {
            self.end_stream(status);
        }
        self.watch_the_time(context, now)
    }

    fn accept(&mut self, context: &mut Context<'_>, request: Request<RecvStream>, mut respond: SendResponse<Message>) {
        let (head, body) = request.into_parts();
        match head.uri.path() {
            // A call whose stream was reset no longer counts towards HTTP/2's limit, but may still be waiting here.
            _ if self.calls.len() >= 2 * MAX_CONCURRENT_CALLS as usize => respond.send_reset(Reason::REFUSED_STREAM),
            // Over TLS a browser speaks HTTP/2, and any page could make it post here. It always names the page's origin.
            _ if head.headers.contains_key(http::header::ORIGIN) => respond.send_reset(Reason::REFUSED_STREAM),
            "/Request/request" => {
                let mut call = Box::pin(call::answer(self.nacos, self.session, self.backlog, body, respond));
                if call.as_mut().poll(context).is_pending() {
                    self.calls.push(call);
                }
            }
            "/BiRequestStream/requestBiStream" => {
                self.end_stream(Status::RECONNECT);
                let coding = Coding::accepted_in(&head.headers);
                self.stream = framing::start_reply(&mut respond, coding)
                    .map(|down| PushStream::new(Inflow::new(body, self.backlog), down, coding));
                self.session.state().has_stream = self.stream.is_some();
            }
            _ => framing::refuse(respond, Status::NO_SUCH_METHOD),
        }
    }

    /// Probes a client that has gone quiet, gives up on one that stays so, and sets the timer for what is due next.
    fn watch_the_time(&mut self, context: &mut Context<'_>, now: Now) -> Poll<Ending> {
        let (heard, patience) = (self.session.last_heard(), self.nacos.settings.client_timeout);
        let (probe_at, give_up_at) = (heard + patience * 2 / 3, heard + patience);
        if now.tick >= give_up_at {
            return Poll::Ready(Ending::Silent);
        }
        let close_at = self.session.close_at();
        if now.tick >= close_at {
            return Poll::Ready(Ending::Moved);
        }
        if now.tick >= probe_at && self.probed.replace(heard) != Some(heard) {
            self.session.send("ClientDetectionRequest", |request| request);
        }
        let mut next = close_at.min(if self.probed == Some(heard) { give_up_at } else { probe_at });
        if self.stream.as_ref().is_some_and(PushStream::is_free) {
            next = next.min(self.session.state().outbox.deadline());
        }
        if next < self.armed || self.timer.is_elapsed() {
            self.armed = next;
            self.timer.as_mut().reset(self.nacos.node().clock().instant_of(next));
        }
        if self.timer.as_mut().poll(context).is_ready() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }

    fn end_stream(&mut self, status: Status) {
        if let Some(stream) = self.stream.take() {
            stream.end(self.session, status, self.nacos.node().now());
        }
    }

    /// Tells a client that is still there to reconnect, as far as its socket takes it now.
    fn take_leave(&mut self, context: &mut Context<'_>, ending: Ending) -> Ending {
        if matches!(ending, Ending::Silent | Ending::ServerStopped | Ending::Moved) {
            self.end_stream(Status::RECONNECT);
            let _ = self.http2.poll_closed(context);
        }
        ending
    }
}
