//! What every SDK needs: the HTTP port, the API behind it, a clock that agrees, and credentials.

use std::time::{Duration, SystemTime};

use http::Method;
use http::header::DATE;
use tokio::time::timeout;

use super::{Checked, Examination, Fault, SERVICE};
use crate::commands::nacos_http::NacosError;

/// The header has whole seconds.
const TOLERATED_SKEW: Duration = Duration::from_secs(3);

impl Examination<'_> {
    /// Returns the token of a login, if there was one.
    pub(super) async fn check_http(&mut self) -> Option<Option<String>> {
        self.note("HTTP port", self.reach_http().await)?;
        self.note("HTTP API", self.identify().await)?;
        self.note("clock", self.compare_clocks().await);
        let token = match (&self.doctor.sdk_user, &self.doctor.sdk_password) {
            (Some(user), Some(password)) => Some(self.note("login", self.log_in(user, password.expose()).await)?),
            _ => None,
        };
        self.note("HTTP lookup", self.look_up(token.as_deref()).await);
        Some(token)
    }

    async fn reach_http(&self) -> Checked<()> {
        let port = self.http.address.port;
        let advice = "Check the host and the port, and that the server listens there: without --bind, Rollcall listens \
                      on loopback only. A timeout is usually a firewall or a security group.";
        self.reach(port).await.map_err(|found| Fault::new(found, advice))?;
        Ok(((), format!("port {port} is open")))
    }

    async fn identify(&self) -> Checked<()> {
        let late = |_| Fault::new("it stays silent", "Give the Nacos HTTP port, 8848 by default.");
        let state = timeout(self.doctor.timeout, self.http.state()).await.map_err(late)?.map_err(|error| {
            let advice = match &error {
                NacosError::Refused { words, .. } if words.contains("TLS") || words.contains("HTTPS") => {
                    "Give an https:// address, and turn TLS on in the SDK."
                }
                NacosError::Refused { status, .. } if status.is_server_error() => {
                    "A proxy at this port cannot reach the server behind it, or that server is not ready."
                }
                NacosError::Refused { .. } => "The server, or a proxy in front of it, turns this address away.",
                NacosError::Foreign(_) => {
                    "Give the Nacos HTTP port (8848 by default), not the console's. If the context path is not /nacos, \
                     add it to the address, and set contextPath in the SDK."
                }
                NacosError::Unreachable { .. } => {
                    "Give the Nacos HTTP port (8848 by default): SDKs add 1000 for gRPC themselves. Use https:// exactly \
                     if the port has TLS, with a certificate for this name from an authority that is trusted here."
                }
            };
            Fault::new(error, advice)
        })?;
        let (product, version) = match &state["rollcall_version"] {
            version if version.is_string() => ("Rollcall", version),
            _ => ("Nacos", &state["version"]),
        };
        Ok(((), format!("{product} {}", version.as_str().unwrap_or_default().escape_debug())))
    }

    async fn compare_clocks(&self) -> Checked<()> {
        let before = SystemTime::now();
        let reply =
            self.http.exchange(Method::GET, "/v1/console/health/liveness", &[], None, self.doctor.timeout).await;
        let stated =
            reply.ok().and_then(|reply| httpdate::parse_http_date(reply.headers().get(DATE)?.to_str().ok()?).ok());
        let Some(theirs) = stated else {
            return Ok(((), "not compared, since the server does not give its time".into()));
        };
        let (skew, way) = match theirs.duration_since(SystemTime::now()) {
            Ok(ahead) => (ahead, "ahead of"),
            Err(_) => (before.duration_since(theirs).unwrap_or_default(), "behind"),
        };
        if skew <= TOLERATED_SKEW {
            return Ok(((), format!("within {TOLERATED_SKEW:?} of this machine's")));
        }
        Err(Fault::new(
            format_args!("the server's clock is {} s {way} this machine's", skew.as_secs()),
            "Run NTP on both. SDKs discard a list whose stamp is older than the one they hold, so after a server whose \
             clock is ahead they ignore the others; certificates and logins also run out at the wrong time.",
        ))
    }

    async fn log_in(&self, user: &str, password: &str) -> Checked<String> {
        let advice = "Check the user and the password. An SDK whose login fails goes on without a token, and then \
                      reports 403 for everything.";
        let token = self.http.log_in(user, password).await.map_err(|error| Fault::new(error, advice))?;
        Ok((token, format!("logged in as {user}")))
    }

    async fn look_up(&self, token: Option<&str>) -> Checked<()> {
        let params = [("serviceName", SERVICE), ("namespaceId", &self.doctor.namespace)];
        match self.http.call(Method::GET, "/v1/ns/instance/list", &params, token, self.doctor.timeout).await {
            Ok(_) => Ok(((), format!("services in namespace {} can be read", self.doctor.namespace))),
            Err(error) if error.is_denial() => Err(Fault::new(error, self.advice_on_rights())),
            Err(error) => Err(Fault::new(error, "SDKs before 2.0 need this route. Check what a proxy lets through.")),
        }
    }

    pub(super) fn advice_on_rights(&self) -> &'static str {
        match self.doctor.sdk_user {
            Some(_) => {
                "Give the user a role that may read services in this namespace, or name another with --namespace."
            }
            None => {
                "The server asks for credentials. Set username and password in the SDK (here: --sdk-user and \
                 --sdk-password), or start Rollcall with --trust for this network."
            }
        }
    }
}
