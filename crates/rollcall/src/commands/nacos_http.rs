//! A client of Nacos's HTTP API, for the commands that talk to any server that has one.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::{Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::SendRequest;
use rollcall_operations::{Code, Failure};
use serde_json::Value;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::client::transport::{self, Fault, HTTP_1};

const DEFAULT_PORT: u16 = 8848;
const DEFAULT_CONTEXT_PATH: &str = "/nacos";
const PATIENCE: Duration = Duration::from_secs(30);
/// Room for a page of the largest configs.
const MAX_REPLY_BYTES: usize = 1 << 30;
const QUOTED_CHARS: usize = 200;

/// `[http[s]://]HOST[:PORT][/CONTEXT-PATH]`, with the defaults of the SDKs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NacosAddress {
    pub(crate) tls: bool,
    /// An IPv6 address has its brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) context_path: String,
}

impl std::str::FromStr for NacosAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "an address is [http[s]://]HOST[:PORT][/CONTEXT-PATH], with no user or password in it";
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
        let uri: Uri = format!("http://{rest}").parse().map_err(|_| FORM)?;
        let (authority, tls) = (uri.authority().ok_or(FORM)?, scheme.eq_ignore_ascii_case("https"));
        let host = authority.host();
        if !(tls || scheme.eq_ignore_ascii_case("http")) || host.is_empty() || rest.contains(['@', ',']) {
            return Err(FORM);
        }
        let port = match &authority.as_str()[host.len()..] {
            "" => DEFAULT_PORT,
            _ => authority.port_u16().ok_or(FORM)?,
        };
        let context_path = if rest.contains('/') { uri.path().trim_end_matches('/') } else { DEFAULT_CONTEXT_PATH };
        Ok(Self { tls, host: host.into(), port, context_path: context_path.into() })
    }
}

impl std::fmt::Display for NacosAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { tls, host, port, context_path } = self;
        write!(f, "http{}://{host}:{port}{context_path}", if *tls { "s" } else { "" })
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NacosError {
    #[error("cannot call {url}: {cause}")]
    Unreachable { url: String, cause: String },
    #[error("{url} answered {status}: {words:?}")]
    Refused { url: String, status: StatusCode, words: String },
    #[error("{0} does not answer as Nacos does; check the port and the context path")]
    Foreign(String),
}

impl NacosError {
    pub(crate) fn is_denial(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, .. })
    }

    fn is_unknown_route(&self) -> bool {
        matches!(self, Self::Refused { status, .. } if [404, 410, 501].contains(&status.as_u16()))
    }
}

pub(crate) struct NacosHttp {
    pub(crate) address: NacosAddress,
    tls: Option<TlsConnector>,
    /// A migration makes several calls for each service, which would use up the ports if each took a connection.
    idle: RefCell<Vec<SendRequest<Full<Bytes>>>>,
}

impl NacosHttp {
    /// `authority` names the certificates to trust, in place of the system's.
    pub(crate) fn new(address: NacosAddress, authority: Option<&Path>) -> Result<Self, Failure> {
        let tls = address.tls.then(|| transport::connector(authority, HTTP_1)).transpose();
        Ok(Self { address, tls: tls.map_err(|fault| Code::Invalid.because(fault))?, idle: RefCell::default() })
    }

    /// The server may have closed an idle connection, so a failure on one is not final. No request here changes anything.
    async fn send(&self, request: Request<Full<Bytes>>) -> Result<Response<Bytes>, Fault> {
        let send_on = async |mut sender: SendRequest<_>| {
            sender.ready().await?;
            let (head, body) = sender.send_request(request.clone()).await?.into_parts();
            let body = Limited::new(body, MAX_REPLY_BYTES).collect().await?.to_bytes();
            self.idle.borrow_mut().push(sender);
            Ok::<_, Fault>(Response::from_parts(head, body))
        };
        let idle = self.idle.borrow_mut().pop();
        if let Some(sender) = idle
            && let Ok(reply) = send_on(sender).await
        {
            return Ok(reply);
        }
        let socket = transport::connect(&self.address.host, self.address.port, self.tls.as_ref()).await?;
        send_on(transport::speak_http(socket).await?).await
    }

    /// The parameters of a POST go in its body, so that no access log has them.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        path: &str,
        params: &[(&str, &str)],
        token: Option<&str>,
        patience: Duration,
    ) -> Result<Response<Bytes>, NacosError> {
        let NacosAddress { host, port, context_path, .. } = &self.address;
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(params).finish();
        let url = format!("{context_path}{path}");
        let (mut request, body) = match method {
            Method::POST => (Request::post(&url).header(CONTENT_TYPE, "application/x-www-form-urlencoded"), form),
            _ => (Request::builder().method(method).uri(format!("{url}?{form}")), String::new()),
        };
        if let Some(token) = token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let request = request.header(HOST, format!("{host}:{port}")).body(body.into());
        let reply = timeout(patience, async { self.send(request?).await }).await;
        let reply = reply.unwrap_or_else(|_| Err(format!("no answer within {patience:?}").into()));
        reply.map_err(|cause| NacosError::Unreachable { url: self.url(path), cause: cause.to_string() })
    }

    /// The answer's JSON, out of its wrapper if it has one. An empty answer is `null`.
    pub(crate) async fn call(
        &self,
        method: Method,
        path: &str,
        params: &[(&str, &str)],
        token: Option<&str>,
        patience: Duration,
    ) -> Result<Value, NacosError> {
        let (head, body) = self.exchange(method, path, params, token, patience).await?.into_parts();
        let answer = if body.is_empty() { Ok(Value::Null) } else { serde_json::from_slice::<Value>(&body) };
        let code = answer.as_ref().ok().and_then(|answer| answer["code"].as_u64());
        if !head.status.is_success() || !matches!(code, None | Some(0 | 200)) {
            let said = answer.as_ref().ok().and_then(|answer| answer["data"].as_str().or(answer["message"].as_str()));
            let words = said.unwrap_or(&String::from_utf8_lossy(&body)).chars().take(QUOTED_CHARS).collect();
            return Err(NacosError::Refused { url: self.url(path), status: head.status, words });
        }
        let mut answer = answer.map_err(|_| self.foreign(path))?;
        Ok(if code.is_some() { answer["data"].take() } else { answer })
    }

    /// What the server says of itself, which takes no credentials.
    pub(crate) async fn state(&self) -> Result<Value, NacosError> {
        let state = self.first_known(Method::GET, ["/v1/console/server/state", "/v3/admin/core/state"], &[]).await?;
        if state["version"].is_string() { Ok(state) } else { Err(self.foreign("")) }
    }

    pub(crate) async fn log_in(&self, user: &str, password: &str) -> Result<String, NacosError> {
        let (paths, params) =
            (["/v1/auth/users/login", "/v3/auth/user/login"], [("username", user), ("password", password)]);
        let login = self.first_known(Method::POST, paths, &params).await?;
        login["accessToken"].as_str().map(Into::into).ok_or_else(|| self.foreign(paths[0]))
    }

    async fn first_known(
        &self,
        method: Method,
        paths: [&str; 2],
        params: &[(&str, &str)],
    ) -> Result<Value, NacosError> {
        for path in paths {
            match self.call(method.clone(), path, params, None, PATIENCE).await {
                Err(error) if error.is_unknown_route() => {}
                answer => return answer,
            }
        }
        Err(self.foreign(""))
    }

    pub(crate) fn foreign(&self, path: &str) -> NacosError {
        NacosError::Foreign(self.url(path))
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_the_defaults_of_the_sdks() {
        for (given, whole) in [
            ("nacos", "http://nacos:8848/nacos"),
            ("HTTPS://[::1]:443/", "https://[::1]:443"),
            ("10.0.0.1:80/registry/", "http://10.0.0.1:80/registry"),
        ] {
            assert_eq!(given.parse::<NacosAddress>().unwrap().to_string(), whole);
        }
        for given in ["", "a:b@c", "ftp://a", "a:99999", "a,b", "a b"] {
            assert!(given.parse::<NacosAddress>().is_err(), "{given}");
        }
    }
}
