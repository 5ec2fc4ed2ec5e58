//! Does what an SDK would, step by step, and explains the step that fails.

mod conversation;
mod grpc;
mod http;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use rollcall_access::Secret;
use rollcall_node::parse_period;
use serde::Serialize;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::Outcome;
use super::nacos_http::{NacosAddress, NacosHttp};
use super::report::{Report, harmless};
use crate::client::transport::{self, Socket};

/// It is looked up and subscribed to, and never registered.
const SERVICE: &str = "rollcall-doctor";

#[derive(Debug, clap::Args)]
pub(crate) struct Doctor {
    /// What the SDK is given: [http[s]://]HOST[:PORT][/CONTEXT-PATH]
    address: NacosAddress,

    /// [default: the port plus 1000, where SDKs look for it]
    #[arg(long, value_name = "PORT")]
    grpc_port: Option<u16>,

    /// The SDK's namespace
    #[arg(long, default_value = "public", value_name = "ID")]
    namespace: String,

    /// The SDK's user
    #[arg(long, env = "ROLLCALL_SDK_USER", value_name = "USER", requires = "sdk_password")]
    sdk_user: Option<String>,

    #[arg(long, env = "ROLLCALL_SDK_PASSWORD", hide_env_values = true, value_name = "PASSWORD", requires = "sdk_user")]
    sdk_password: Option<Secret>,

    /// The certificates to trust for https, in place of the system's
    #[arg(long, env = "ROLLCALL_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// How long each step may take
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = parse_period)]
    timeout: Duration,

    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    passed: bool,
    found: String,
    advice: Option<String>,
}

struct Fault {
    found: String,
    advice: String,
}

impl Fault {
    fn new(found: impl Display, advice: &str) -> Self {
        Self { found: found.to_string(), advice: advice.into() }
    }
}

/// What later steps need, and what was found.
type Checked<T> = Result<(T, String), Fault>;

struct Examination<'a> {
    doctor: &'a Doctor,
    http: NacosHttp,
    findings: Vec<Finding>,
}

impl Doctor {
    pub(super) async fn run(self) -> Outcome {
        let http = NacosHttp::new(self.address.clone(), self.ca_cert.as_deref())?;
        let mut examination = Examination { doctor: &self, http, findings: Vec::new() };
        if let Some(token) = examination.check_http().await {
            examination.check_grpc(token.as_deref()).await;
        }
        let findings = examination.findings;
        let text = match self.json {
            true => serde_json::to_string(&findings).unwrap_or_default(),
            false => Vec::from_iter(findings.iter().map(Finding::in_words)).join("\n"),
        };
        Ok(Report { text, is_good: findings.iter().all(|finding| finding.passed) })
    }
}

impl Finding {
    fn in_words(&self) -> String {
        let line =
            format!("{:4}  {:17}  {}", if self.passed { "ok" } else { "FAIL" }, self.check, harmless(&self.found));
        self.advice.iter().fold(line, |line, advice| format!("{line}\n      {advice}"))
    }
}

impl Examination<'_> {
    fn note<T>(&mut self, check: &'static str, checked: Checked<T>) -> Option<T> {
        let (value, found, advice) = match checked {
            Ok((value, found)) => (Some(value), found, None),
            Err(Fault { found, advice }) => (None, found, Some(advice)),
        };
        self.findings.push(Finding { check, passed: value.is_some(), found, advice });
        value
    }

    /// Whether the port takes a TCP connection.
    async fn reach(&self, port: u16) -> Result<(), String> {
        let place = format!("{}:{port}", self.http.address.host);
        match timeout(self.doctor.timeout, TcpStream::connect(&place)).await {
            Ok(connected) => connected.map(drop).map_err(|error| format!("cannot connect to {place}: {error}")),
            Err(_) => Err(format!("{place} does not answer within {:?}", self.doctor.timeout)),
        }
    }

    /// For HTTP/2, with TLS if the address has it.
    async fn connect(&self, port: u16) -> Result<Box<dyn Socket>, String> {
        let NacosAddress { tls, host, .. } = &self.http.address;
        let connect = async {
            let connector = tls.then(|| transport::connector(self.doctor.ca_cert.as_deref(), b"h2")).transpose()?;
            transport::connect(host, port, connector.as_ref()).await
        };
        connect.await.map_err(|fault| fault.to_string())
    }

    fn origin(&self, port: u16) -> String {
        NacosAddress { port, context_path: String::new(), ..self.http.address.clone() }.to_string()
    }
}
