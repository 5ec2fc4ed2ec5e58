//! The commands, run as a user runs them.

mod accounts;
mod configs;
mod drain;
mod listings;
mod register;
mod watch;
mod why;

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};
use tokio::time::timeout;

use crate::access::ADMIN_HTTP;
use crate::support::{Launch, PATIENCE, Server};

/// Commands are given as one line, which is split at each space.
#[derive(Clone)]
pub(crate) struct Cli(Launch);

#[derive(Debug)]
pub(crate) struct Said {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) struct Running {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub(crate) fn cli(&self) -> Cli {
        Cli(Launch::new(&[])).with("ROLLCALL_SERVER", &self.address(ADMIN_HTTP).to_string())
    }

    /// Restarts it with the admin port that it has.
    async fn restart_in_place(&mut self, signal: Signal) {
        let port = self.address(ADMIN_HTTP).port().to_string();
        self.launch = self.launch.clone().variable("ROLLCALL_ADMIN_PORT", &port);
        self.restart(signal).await;
    }
}

/// An address that no other test has, so that a port stays free during a restart.
fn own_address(test: u8) -> String {
    format!("127.98.{}.{test}", std::process::id() % 250)
}

impl Cli {
    pub(crate) fn with(&self, variable: &str, value: &str) -> Self {
        Self(self.0.clone().variable(variable, value))
    }

    fn spawn(&self, line: &str) -> Child {
        let mut command = self.0.command();
        command.args(line.split(' ')).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    async fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Said {
        let mut process = self.spawn(line);
        let _ = process.stdin.take().unwrap().write_all(input.as_ref()).await;
        let output = timeout(PATIENCE, process.wait_with_output()).await.expect("it should have exited").unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Said { code: output.status.code().unwrap(), out, err }
    }

    pub(crate) async fn run(&self, line: &str) -> Said {
        self.feed(line, "").await
    }

    pub(crate) async fn must(&self, line: &str) -> String {
        let said = self.run(line).await;
        assert_eq!(said.code, 0, "{line}: {said:?}");
        said.out
    }

    /// It has to exit with `code`, having said `words`.
    pub(crate) async fn fails(&self, line: &str, code: i32, words: &str) {
        let said = self.run(line).await;
        assert!(said.code == code && (said.out.contains(words) || said.err.contains(words)), "{line}: {said:?}");
    }

    pub(crate) async fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.must(&format!("{line} --json")).await).unwrap()
    }

    /// One field of each item of a list.
    pub(crate) async fn column(&self, line: &str, pointer: &str) -> Value {
        self.json(line).await["items"].as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
    }

    fn start(&self, line: &str) -> Running {
        let mut process = self.spawn(line);
        Running { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }
}

impl Running {
    async fn line(&mut self) -> String {
        timeout(PATIENCE, self.lines.next_line()).await.expect("it says nothing").unwrap().expect("it has ended")
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.process.id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    async fn code(&mut self) -> Option<i32> {
        timeout(PATIENCE, self.process.wait()).await.expect("it should have exited").unwrap().code()
    }
}
