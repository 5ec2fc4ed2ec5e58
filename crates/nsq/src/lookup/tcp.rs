//! The connection over which an nsqd says what it has.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use rollcall_access::{Caller, Credentials, Entry, Gate};
use rollcall_net::{Connection, Listener, Stream, Tasks};
use rollcall_node::topics::{ProducerLink, TopicDirectory};
use rollcall_node::{Answered, RequestCounter};
use rollcall_registry::Ending;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::codec::{Command, Decoder, ProtocolError, put_frame};
use crate::Advertised;

/// An nsqd identifies itself as soon as it has connected.
const IDENTIFY_TIMEOUT: Duration = Duration::from_secs(5);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
const READ_BYTES: usize = 1024;

struct Server {
    directory: Arc<TopicDirectory>,
    gate: Arc<Gate>,
    introduction: Bytes,
    commands: RequestCounter,
}

/// Serves the lookup protocol. Each connection's task ends when it closes or `tasks` stop.
pub fn serve_tcp(
    listener: Listener,
    tasks: &Tasks,
    directory: Arc<TopicDirectory>,
    gate: Arc<Gate>,
    advertised: &Advertised,
) {
    let commands = directory.node().requests().counter("nsq-lookup", "tcp");
    let server = Arc::new(Server { directory, gate, introduction: advertised.introduction(), commands });
    let group = tasks.clone();
    listener.serve(tasks, move |connection| converse(connection, Arc::clone(&server), group.stopping()));
}

async fn converse(connection: Connection, server: Arc<Server>, stopping: impl Future<Output = ()>) {
    let Connection { mut stream, peer } = connection;
    let mut output = BytesMut::new();
    let outcome = match server.gate.admit(Entry::Guarded, peer, || Credentials::None).await {
        Ok(caller) => {
            let mut session = Session { server: &server, caller, decoder: Decoder::default(), link: None };
            let outcome = session.run(&mut stream, &mut output, stopping).await;
            if let Some(link) = session.link {
                link.end(*outcome.as_ref().unwrap_or(&Ending::BrokeProtocol));
            }
            outcome.inspect_err(|_| server.commands.count(Answered::Invalid))
        }
        Err(_) => {
            server.commands.count(Answered::Denied);
            Err(refused(format_args!("{} is in no network named by --trust, and only those may register", peer.ip())))
        }
    };
    if let Err(error) = outcome {
        let error = error.to_string();
        tracing::warn!(%peer, error, "a lookup connection was closed");
        put_frame(&mut output, error.as_bytes());
        timeout(FAREWELL_TIMEOUT, farewell(stream, &output)).await.ok();
    }
}

/// Nothing is read while replies are unsent, so a peer that does not read costs one buffer, and falls silent.
/// No byte is lost if this is dropped midway.
async fn send_then_receive(stream: &mut Stream, output: &mut BytesMut, input: &mut BytesMut) -> io::Result<usize> {
    stream.write_all_buf(output).await?;
    input.reserve(READ_BYTES);
    stream.read_buf(input).await
}

/// Closing with input unread would reset the connection, and the peer might lose the reply that says why.
async fn farewell(mut stream: Stream, last_words: &[u8]) -> io::Result<u64> {
    stream.write_all(last_words).await?;
    stream.shutdown().await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
}

fn refused(why: impl ToString) -> ProtocolError {
    ProtocolError::Refused(why.to_string())
}

struct Session<'a> {
    server: &'a Server,
    caller: Caller,
    decoder: Decoder,
    link: Option<ProducerLink>,
}

impl Session<'_> {
    async fn run(
        &mut self,
        stream: &mut Stream,
        output: &mut BytesMut,
        stopping: impl Future<Output = ()>,
    ) -> Result<Ending, ProtocolError> {
        let mut input = BytesMut::new();
        let (mut stopping, mut review) = (pin!(stopping), pin!(sleep(IDENTIFY_TIMEOUT)));
        loop {
            let review_due = tokio::select! {
                biased;
                () = &mut stopping => return Ok(Ending::ServerStopped),
                () = &mut review => true,
                received = send_then_receive(stream, output, &mut input) => match received {
                    Ok(0) => return self.decoder.end().map(|()| Ending::Closed),
                    Ok(_) => self.obey_all(&mut input, output)?,
                    Err(_) => return Ok(Ending::Closed),
                },
            };
            if review_due {
                match self.link.as_mut().ok_or(ProtocolError::NotIdentified)?.review() {
                    Some(wait) => review.set(sleep(wait)),
                    None => return Ok(Ending::Silent),
                }
            }
        }
    }

    /// Says whether the time of the next review has moved.
    fn obey_all(&mut self, input: &mut BytesMut, output: &mut BytesMut) -> Result<bool, ProtocolError> {
        let (mut unread, mut renewed) = (&input[..], false);
        while let Some(command) = self.decoder.decode(&mut unread)? {
            renewed |= matches!(command, Command::Ping | Command::Identify(_));
            put_frame(output, self.obey(command)?);
            self.server.commands.count(Answered::Ok);
        }
        input.advance(input.len() - unread.len());
        Ok(renewed && self.link.is_some())
    }

    fn obey(&mut self, command: Command) -> Result<&[u8], ProtocolError> {
        match (command, &mut self.link) {
            (Command::Identify(identity), link) => {
                *link = Some(self.server.directory.connect(self.caller.clone(), *identity).map_err(refused)?);
                return Ok(&self.server.introduction);
            }
            (Command::Ping, None) => Ok(()),
            (Command::Ping, Some(link)) => link.ping(),
            (Command::Register { topic, channel }, Some(link)) => link.register(&topic, channel),
            (Command::Unregister { topic, channel }, Some(link)) => link.unregister(&topic, channel),
            (_, None) => return Err(ProtocolError::NotIdentified),
        }
        .map_err(refused)?;
        Ok(b"OK")
    }
}
