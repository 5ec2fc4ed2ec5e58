use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use http::Method;
use rollcall_operations::{Code, NewInstance, Renewal};
use rustix::process::{Pid, Signal, kill_process};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::Outcome;
use super::drain::{Waiting, verdict};
use super::naming::Instance;
use super::report::{Report, notice};
use crate::client::{Client, ClientError};

const RETRY_AFTER: Duration = Duration::from_secs(1);
const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
const KNOCK_EVERY: Duration = Duration::from_millis(50);

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With a program, the address is registered once it takes connections. On SIGTERM it is drained, \
    and then the program gets the signal."
)]
pub(crate) struct Register {
    #[command(flatten)]
    instance: Instance,

    #[arg(long, default_value_t = 1.0)]
    weight: f64,

    #[arg(long, default_value = "DEFAULT")]
    cluster: String,

    /// May be repeated
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    metadata: Vec<(String, String)>,

    #[command(flatten)]
    waiting: Waiting,

    /// The program to run, with its arguments
    #[arg(last = true)]
    program: Vec<OsString>,

    #[command(flatten)]
    client: Client,
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("there is no '=' in it")
}

fn local(what: &str) -> impl Fn(io::Error) -> ClientError {
    move |error| ClientError::Local(what.into(), error)
}

impl Register {
    pub(super) async fn run(self) -> Outcome {
        let listen = |kind| signal(kind).map_err(local("handle signals"));
        let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
        let mut hang_up = listen(SignalKind::hangup())?;
        let mut child = self
            .program
            .split_first()
            .map(|(name, arguments)| {
                Command::new(name).args(arguments).spawn().map_err(local(&format!("run {}", name.display())))
            })
            .transpose()?;
        let (mut is_registered, mut outcome) = (false, Ok(Report::NOTHING));
        let drained = async {
            terminate.recv().await;
            if !self.program.is_empty() {
                self.drain().await;
            }
        };
        tokio::select! {
            error = self.keep_registered(&mut is_registered) => outcome = Err(error),
            () = drained => {}
            _ = interrupt.recv() => {}
            _ = hang_up.recv() => {}
            _ = ending(child.as_mut()) => {}
        }
        if is_registered {
            self.deregister().await;
        }
        let Some(mut child) = child else { return outcome };
        if let Some(id) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process(id, Signal::TERM).map_err(|error| local("stop the program")(error.into()))?;
        }
        let status = child.wait().await.map_err(local("wait for the program"))?;
        outcome.and_then(|report| exit_code(status).map_or(Ok(report), |code| Err(ClientError::ProgramFailed(code))))
    }

    /// Returns only when the instance cannot be registered at all. A program is not stopped because the server is away.
    async fn keep_registered(&self, is_registered: &mut bool) -> ClientError {
        let (Instance { of, address }, params) = (&self.instance, self.instance.params());
        let metadata = self.metadata.iter().cloned().collect();
        let new = NewInstance { cluster: self.cluster.clone(), weight: self.weight, metadata, persistent: false };
        while !self.program.is_empty()
            && let Err(error) = TcpStream::connect(address).await
            && error.kind() != io::ErrorKind::InvalidInput
        {
            sleep(KNOCK_EVERY).await;
        }
        let (mut has_lease, mut is_failing) = (false, false);
        loop {
            let renew = async {
                match has_lease {
                    true => self.client.call::<Renewal>(Method::POST, "/instance/heartbeat", &params).await,
                    false => self.client.send(Method::PUT, "/instance", &params, &new).await,
                }
            };
            match timeout(TIME_TO_ANSWER, renew).await.unwrap_or_else(|late| Err(self.client.unreachable(&late))) {
                Ok(renewal) => {
                    if !has_lease || is_failing {
                        notice(format_args!("{address} is registered as {}.", of.service));
                    }
                    (has_lease, is_failing, *is_registered) = (true, false, true);
                    sleep(renewal.heartbeat_in_ms.map_or(RETRY_AFTER, Duration::from_millis)).await;
                }
                Err(error) if has_lease && error.is(Code::NotFound) => has_lease = false,
                Err(error) if *is_registered || (error.may_pass() && !self.program.is_empty()) => {
                    if !std::mem::replace(&mut is_failing, true) {
                        notice(format_args!("{error}. Trying again."));
                    }
                    sleep(RETRY_AFTER).await;
                }
                Err(error) => return error,
            }
        }
    }

    async fn drain(&self) {
        match self.waiting.drain(&self.client, &self.instance).await {
            Ok(progress) => verdict(&self.instance.address, &progress).iter().for_each(notice),
            Err(error) => notice(format_args!("It could not be drained: {error}")),
        }
    }

    async fn deregister(&self) {
        let params = self.instance.params();
        match timeout(TIME_TO_ANSWER, self.client.call::<()>(Method::DELETE, "/instance", &params)).await {
            Ok(Ok(())) => notice(format_args!("{} is deregistered.", self.instance.address)),
            _ => notice("It could not be deregistered, and will go when its lease runs out."),
        }
    }
}

async fn ending(child: Option<&mut Child>) -> io::Result<ExitStatus> {
    match child {
        Some(child) => child.wait().await,
        None => std::future::pending().await,
    }
}

/// As a shell gives it. `None` for success, and for a program that was asked to stop and did.
fn exit_code(status: ExitStatus) -> Option<u8> {
    let was_asked = |signal: &i32| [Signal::TERM, Signal::INT].map(Signal::as_raw).contains(signal);
    let by_signal = status.signal().filter(|signal| !was_asked(signal)).map(|signal| 128 + signal);
    status.code().or(by_signal).map(|code| code as u8).filter(|&code| code != 0)
}
