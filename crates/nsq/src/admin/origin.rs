//! Who asks for an action, by the rules of nsqadmin's `--admin-user`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, HOST, USER_AGENT};
use rollcall_access::Caller;
use rollcall_net::Request;

use super::{Admin, Origin};

impl Admin {
    /// Fails, and says why, if the request may not ask for actions.
    pub fn origin(&self, request: &Request, caller: &Caller) -> Result<Origin, String> {
        self.admin_user(request).map(|proxied_user| origin(request, caller, proxied_user))
    }

    /// The ACL header can only narrow what the caller may do, and counts only when a known proxy sends it.
    fn admin_user(&self, request: &Request) -> Result<Option<String>, String> {
        let settings = &self.settings;
        let header = &settings.acl_http_header;
        if settings.admin_users.is_empty() {
            return Ok(None);
        }
        if !settings.acl_proxies.iter().any(|network| network.contains(&request.peer.ip())) {
            return Err(format!("{header} is believed only from the networks in --acl-proxy-cidr"));
        }
        let user = settings.admin_users.iter().find(|user| request.header(header) == Some(user));
        user.cloned().map(Some).ok_or_else(|| format!("{header} names no --admin-user"))
    }
}

fn origin(request: &Request, caller: &Caller, proxied_user: Option<String>) -> Origin {
    let basic_user = || {
        let pair = STANDARD.decode(request.header(AUTHORIZATION)?.strip_prefix("Basic ")?).ok()?;
        Some(str::from_utf8(&pair).ok()?.split_once(':')?.0.to_owned())
    };
    let scheme = if request.header("x-scheme") == Some("https") { "https" } else { "http" };
    let target = request.head.uri.path_and_query().map_or("", |target| target.as_str());
    Origin {
        user: caller.user().map(ToString::to_string).or_else(basic_user).or(proxied_user).unwrap_or_default(),
        user_agent: request.header(USER_AGENT).unwrap_or_default().into(),
        url: format!("{scheme}://{}{target}", request.header(HOST).unwrap_or_default()),
    }
}
