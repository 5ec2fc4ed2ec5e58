//! How the commands other than `serve` reach a server's API.

use std::error::Error;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use rollcall_api::{PREFIX, ProblemBody};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

/// Longer than a rebalance or the admission of a node may take.
const PATIENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Server")]
pub(crate) struct Client {
    /// The admin port of any node
    #[arg(long, global = true, env = "ROLLCALL_SERVER", default_value = "http://127.0.0.1:4171", value_name = "URL")]
    server: String,

    /// An API token, in place of a user and a password
    #[arg(long, global = true, env = "ROLLCALL_TOKEN", hide_env_values = true)]
    token: Option<String>,

    #[arg(long, global = true, env = "ROLLCALL_USER", default_value = "admin")]
    user: String,

    /// [default: ROLLCALL_ADMIN_PASSWORD]
    #[arg(long, global = true, env = "ROLLCALL_PASSWORD", hide_env_values = true)]
    password: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClientError {
    #[error("cannot call {server}: {cause}; ROLLCALL_SERVER names the server")]
    Unreachable { server: String, cause: String },
    #[error("{0}")]
    Refused(String),
    #[error("the answer ({0}) is not one of Rollcall's API; is ROLLCALL_SERVER its admin port?")]
    Foreign(StatusCode),
}

impl Client {
    /// `path` lies below `/api/v1`.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        params: &[(&str, &str)],
    ) -> Result<T, ClientError> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(params).finish();
        let exchange = timeout(PATIENCE, self.exchange(method, format!("{PREFIX}{path}?{query}"))).await;
        let (status, body) = exchange.unwrap_or_else(|late| Err(late.into())).map_err(|error| {
            let cause = std::iter::successors(Some(&*error), |&error| error.source()).last().unwrap_or(&*error);
            ClientError::Unreachable { server: self.server.clone(), cause: cause.to_string() }
        })?;
        let foreign = |_| ClientError::Foreign(status);
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(foreign);
        }
        Err(ClientError::Refused(serde_json::from_slice::<ProblemBody>(&body).map_err(foreign)?.message))
    }

    async fn exchange(&self, method: Method, target: String) -> Result<(StatusCode, Bytes), Box<dyn Error>> {
        let scheme = if self.server.contains("://") { "" } else { "http://" };
        let request =
            Request::builder().method(method).uri(format!("{scheme}{}{target}", self.server.trim_end_matches('/')));
        let request =
            self.authorization().into_iter().fold(request, |request, proof| request.header(AUTHORIZATION, proof));
        let client = legacy::Client::builder(TokioExecutor::new()).build_http();
        let (head, body) = client.request(request.body(Empty::<Bytes>::new())?).await?.into_parts();
        Ok((head.status, body.collect().await?.to_bytes()))
    }

    fn authorization(&self) -> Option<String> {
        let password = self.password.clone().or_else(|| std::env::var("ROLLCALL_ADMIN_PASSWORD").ok());
        let basic = || Some(format!("Basic {}", STANDARD.encode(format!("{}:{}", self.user, password?))));
        self.token.as_ref().map(|token| format!("Bearer {token}")).or_else(basic)
    }
}
