use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::timeout;

use super::{Launch, PATIENCE, Server};

/// Runs the commands against one server. One that is given as a line is split at each space.
#[derive(Clone)]
pub(crate) struct Cli(Launch);

#[derive(Debug)]
pub(crate) struct Said {
    command: String,
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

pub(crate) struct Running {
    pub(crate) process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub(crate) fn cli(&self) -> Cli {
        Cli(Launch::new(&[])).with("ROLLCALL_SERVER", &self.address("admin HTTP").to_string())
    }
}

impl Cli {
    pub(crate) fn with(&self, variable: &str, value: &str) -> Self {
        Self(self.0.clone().variable(variable, value))
    }

    /// Dropping its process kills it.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.0.clone().args(args).command()
    }

    fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub(crate) async fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Said {
        self.converse(&words(line), input).await
    }

    pub(crate) async fn call(&self, args: &[&str]) -> Said {
        self.converse(args, "").await
    }

    async fn converse(&self, args: &[&str], input: impl AsRef<[u8]>) -> Said {
        let mut process = self.spawn(args);
        let _ = process.stdin.take().unwrap().write_all(input.as_ref()).await;
        let output = timeout(PATIENCE, process.wait_with_output()).await.expect("it should have exited").unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Said { command: args.join(" "), code: output.status.code().unwrap(), out, err }
    }

    pub(crate) async fn run(&self, line: &str) -> Said {
        self.feed(line, "").await
    }

    pub(crate) async fn must(&self, line: &str) -> String {
        self.run(line).await.ok().out
    }

    /// It has to exit with `code`, having said `words`.
    pub(crate) async fn fails(&self, line: &str, code: i32, words: &str) {
        assert_eq!(self.run(line).await.failed_with(words).code, code, "{line}");
    }

    pub(crate) async fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).await.ok().json()
    }

    /// One field of each item of a list.
    pub(crate) async fn column(&self, line: &str, pointer: &str) -> Value {
        self.json(line).await["items"].as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
    }

    pub(crate) fn start(&self, line: &str) -> Running {
        let mut process = self.spawn(&words(line));
        Running { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

impl Said {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}: {self:#?}", self.command);
        self
    }

    #[track_caller]
    pub(crate) fn failed_with(self, words: &str) -> Self {
        assert!((1..100).contains(&self.code) && (self.err.contains(words) || self.out.contains(words)), "{self:#?}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:#?}"))
    }
}

impl Running {
    pub(crate) async fn line(&mut self) -> String {
        timeout(PATIENCE, self.lines.next_line()).await.expect("it says nothing").unwrap().expect("it has ended")
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.process.id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    pub(crate) async fn code(&mut self) -> Option<i32> {
        timeout(PATIENCE, self.process.wait()).await.expect("it should have exited").unwrap().code()
    }
}
