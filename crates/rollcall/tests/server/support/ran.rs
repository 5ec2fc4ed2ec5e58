use serde_json::Value;
use tokio::process::Command;
use tokio::time::timeout;

use super::{PATIENCE, Server};

/// What a command did.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn failed_with(self, words: &str) -> Self {
        assert!(
            (1..100).contains(&self.code) && (self.stderr.contains(words) || self.stdout.contains(words)),
            "{self:#?}"
        );
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:#?}"))
    }
}

impl Server {
    /// A command that talks to this server. Dropping its process kills it.
    pub(crate) fn invocation(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rollcall"));
        command
            .env_clear()
            .env("ROLLCALL_SERVER", self.address("admin HTTP").to_string())
            .args(args)
            .kill_on_drop(true);
        command
    }

    pub(crate) async fn run(&self, args: &[&str]) -> Ran {
        let output = timeout(PATIENCE, self.invocation(args).output()).await.expect("it should have ended").unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }
}
