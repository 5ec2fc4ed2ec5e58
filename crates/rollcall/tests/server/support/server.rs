use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Link, PATIENCE, Web};

/// How to start a server: on free ports, in a directory of its own, logging JSON.
#[derive(Clone)]
pub(crate) struct Launch {
    args: Vec<OsString>,
    variables: Vec<(String, String)>,
    directory: Arc<TempDir>,
}

impl Launch {
    pub(crate) fn new(args: &[&str]) -> Self {
        let ports = ["NACOS", "LOOKUP_TCP", "LOOKUP_HTTP", "ADMIN", "DNS"]
            .map(|port| (format!("ROLLCALL_{port}_PORT"), "0".into()));
        let launch = Self { args: Vec::new(), variables: ports.into(), directory: Arc::new(TempDir::new().unwrap()) };
        launch.variable("ROLLCALL_LOG_FORMAT", "json").args(args)
    }

    pub(crate) fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(OsString::from));
        self
    }

    pub(crate) fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A path in the server's working directory.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.path("rollcall-data")
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rollcall"));
        command.env_clear().envs(self.variables.iter().cloned()).args(&self.args);
        command.current_dir(self.directory.path()).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Returns once the server is ready.
    pub(crate) async fn start(&self) -> Server {
        let mut process = self.command().stderr(Stdio::piped()).spawn().unwrap();
        let (mut lines, (logger, log)) =
            (BufReader::new(process.stderr.take().unwrap()).lines(), watch::channel(Vec::new()));
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                logger.send_modify(|log| log.push(serde_json::from_str(&line).unwrap_or(Value::String(line))));
            }
        });
        let server = Server { launch: self.clone(), process, log };
        server.logged("\"ready\"").await;
        server
    }

    /// What a server that must not start says before it exits.
    pub(crate) async fn refusal(&self) -> String {
        let output = timeout(PATIENCE, self.command().output()).await.expect("it should have exited").unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && !said.contains("panicked"), "{said}");
        said
    }
}

/// A running server. Dropping it kills the process.
pub(crate) struct Server {
    pub(crate) launch: Launch,
    process: Child,
    log: watch::Receiver<Vec<Value>>,
}

impl Server {
    pub(crate) async fn start(args: &[&str]) -> Self {
        Launch::new(args).start().await
    }

    /// The address that the start-up summary gives for a port, such as `Nacos HTTP`.
    pub(crate) fn address(&self, serves: &str) -> SocketAddr {
        let line = self.log().into_iter().find(|line| line["serves"] == serves);
        line.unwrap_or_else(|| panic!("nothing serves {serves}"))["address"].as_str().unwrap().parse().unwrap()
    }

    /// A client of the Nacos HTTP API, whose paths start below `/nacos`.
    pub(crate) fn nacos(&self) -> Web {
        Web::new(self.address("Nacos HTTP"), "/nacos")
    }

    /// A gRPC connection, set up for naming.
    pub(crate) async fn link(&self) -> Link {
        Link::open(self.address("Nacos gRPC"), "naming").await
    }

    pub(crate) fn log(&self) -> Vec<Value> {
        self.log.borrow().clone()
    }

    /// Waits for a log line that contains `words`.
    pub(crate) async fn logged(&self, words: &str) -> Value {
        let find = |log: &Vec<Value>| log.iter().find(|line| line.to_string().contains(words)).cloned();
        let _ = timeout(PATIENCE, self.log.clone().wait_for(|log| find(log).is_some())).await;
        find(&self.log()).unwrap_or_else(|| panic!("{words} is not in the log: {:#?}", self.log()))
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id().unwrap()
    }

    /// After `STOP`, this returns only once every thread has stopped.
    pub(crate) fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.pid() as i32).unwrap();
        kill_process(pid, signal).unwrap();
        if signal == Signal::STOP {
            waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT).unwrap();
        }
    }

    /// Sends the signal and waits for the end. `launch.start()` then starts the server again, on new ports.
    pub(crate) async fn end(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        timeout(PATIENCE, self.process.wait()).await.expect("it should have stopped").unwrap()
    }

    pub(crate) async fn restart(&mut self, signal: Signal) {
        self.end(signal).await;
        *self = self.launch.start().await;
    }
}
