//! How the commands other than `serve` reach a server's API.

mod error;
pub(crate) mod transport;

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use rollcall_access::Secret;
use rollcall_api::PREFIX;
use rollcall_operations::{Failure, Page, Paging};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

pub(crate) use self::error::ClientError;
use self::transport::Fault;

/// Longer than a rebalance or the admission of a node may take.
const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) type Params<'a> = [(&'a str, &'a str)];

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Server and output")]
pub(crate) struct Client {
    /// The admin port of any node
    #[arg(long, global = true, env = "ROLLCALL_SERVER", default_value = "http://127.0.0.1:4171", value_name = "URL")]
    server: String,

    /// An API token, in place of a user and a password
    #[arg(long, global = true, env = "ROLLCALL_TOKEN", hide_env_values = true)]
    token: Option<Secret>,

    /// Whose password it is
    #[arg(long, global = true, env = "ROLLCALL_USER", default_value = "admin")]
    user: String,

    /// [default: ROLLCALL_ADMIN_PASSWORD]
    #[arg(long, global = true, env = "ROLLCALL_PASSWORD", hide_env_values = true)]
    password: Option<Secret>,

    /// The certificates to trust for an https server, in place of the system's
    #[arg(long, global = true, env = "ROLLCALL_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,

    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Client {
    /// `path` lies below `/api/v1`. An answer without a body reads as `()`.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        params: &Params<'_>,
    ) -> Result<T, ClientError> {
        self.read(self.request(method, path, params), Bytes::new()).await
    }

    pub(crate) async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        params: &Params<'_>,
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        let request = self.request(method, path, params).header(CONTENT_TYPE, "application/json");
        self.read(request, serde_json::json!(body).to_string().into()).await
    }

    /// The first `limit` items of a list, as one page.
    pub(crate) async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        params: &Params<'_>,
        limit: usize,
    ) -> Result<Page<T>, ClientError> {
        let mut all = Paging::LARGEST.of([]);
        loop {
            let [offset, limit_left] = [all.items.len(), limit - all.items.len()].map(|number| number.to_string());
            let params = [params, &[("offset", &*offset), ("limit", &*limit_left)]].concat();
            let mut page: Page<T> = self.call(Method::GET, path, &params).await?;
            all.items.append(&mut page.items);
            all.unreachable.append(&mut page.unreachable);
            if page.next_offset.is_none() || all.items.len() >= limit {
                all.unreachable.sort();
                all.unreachable.dedup();
                return Ok(Page { total: page.total, next_offset: page.next_offset, ..all });
            }
        }
    }

    /// With the credentials, for [`Client::open`].
    pub(crate) fn request(&self, method: Method, path: &str, params: &Params<'_>) -> http::request::Builder {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(params).finish();
        let scheme = if self.server.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{}{PREFIX}{path}?{query}", self.server.trim_end_matches('/'));
        let request = Request::builder().method(method).uri(url);
        self.authorization().into_iter().fold(request, |request, proof| request.header(AUTHORIZATION, proof))
    }

    /// The body of a successful answer, as it arrives.
    pub(crate) async fn open(&self, request: http::request::Builder, body: Bytes) -> Result<Incoming, ClientError> {
        let exchange = async { transport::exchange(request.body(Full::new(body))?, self.ca_cert.as_deref()).await };
        let (head, body) = self.within_patience(exchange).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(decode::<Failure>(head.status, &self.collect(body).await?)?.into())
    }

    async fn read<T: DeserializeOwned>(&self, request: http::request::Builder, body: Bytes) -> Result<T, ClientError> {
        let body = self.collect(self.open(request, body).await?).await?;
        decode(StatusCode::OK, if body.is_empty() { b"null" } else { &body })
    }

    async fn collect(&self, body: Incoming) -> Result<Bytes, ClientError> {
        self.within_patience(async { Ok(body.collect().await?.to_bytes()) }).await
    }

    async fn within_patience<T>(&self, step: impl Future<Output = Result<T, Fault>>) -> Result<T, ClientError> {
        timeout(PATIENCE, step).await.unwrap_or_else(|late| Err(late.into())).map_err(|fault| self.unreachable(&*fault))
    }

    pub(crate) fn unreachable(&self, error: &(dyn Error + 'static)) -> ClientError {
        let cause = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        ClientError::Unreachable { server: self.server.clone(), cause: cause.to_string() }
    }

    fn authorization(&self) -> Option<String> {
        let password =
            self.password.clone().or_else(|| std::env::var("ROLLCALL_ADMIN_PASSWORD").ok().map(Secret::from));
        let basic = || Some(format!("Basic {}", STANDARD.encode(format!("{}:{}", self.user, password?.expose()))));
        let token = self.token.as_ref().map(|token| token.expose().trim()).filter(|token| !token.is_empty());
        token.map(|token| format!("Bearer {token}")).or_else(basic)
    }
}

pub(crate) fn decode<T: DeserializeOwned>(status: StatusCode, body: &[u8]) -> Result<T, ClientError> {
    serde_json::from_slice(body).map_err(|_| ClientError::Foreign(status, String::from_utf8_lossy(body).trim().into()))
}
