//! Who asks for an action, by the rules of nsqadmin's `--admin-user`.

use http::header::{AUTHORIZATION, HOST, USER_AGENT};
use rollcall_access::{Caller, Credentials};
use rollcall_net::Request;

use super::{Admin, Origin};

/// Why a request may not ask for actions. Each holds the name of the ACL header.
#[derive(Debug, thiserror::Error)]
pub enum NotAnAdminUser {
    #[error("{0} is believed only from the networks in --acl-proxy-cidr")]
    UnknownProxy(String),
    #[error("{0} names no --admin-user")]
    Unlisted(String),
}

impl Admin {
    pub fn origin(&self, request: &Request, caller: &Caller) -> Result<Origin, NotAnAdminUser> {
        self.admin_user(request).map(|proxied_user| origin(request, caller, proxied_user))
    }

    /// The ACL header can only narrow what the caller may do, and counts only when a known proxy sends it.
    fn admin_user(&self, request: &Request) -> Result<Option<String>, NotAnAdminUser> {
        let settings = &self.settings;
        let header = &settings.acl_http_header;
        if settings.admin_users.is_empty() {
            return Ok(None);
        }
        if !settings.acl_proxies.iter().any(|network| network.contains(&request.peer.ip())) {
            return Err(NotAnAdminUser::UnknownProxy(header.clone()));
        }
        let user = settings.admin_users.iter().find(|user| request.header(header) == Some(user));
        user.cloned().map(Some).ok_or_else(|| NotAnAdminUser::Unlisted(header.clone()))
    }
}

fn origin(request: &Request, caller: &Caller, proxied_user: Option<String>) -> Origin {
    let basic_user = || Some(Credentials::from_authorization(request.header(AUTHORIZATION)).user_and_password()?.0);
    let scheme = if request.header("x-scheme") == Some("https") { "https" } else { "http" };
    let target = request.head.uri.path_and_query().map_or("", |target| target.as_str());
    Origin {
        user: caller.user().map(ToString::to_string).or_else(basic_user).or(proxied_user).unwrap_or_default(),
        user_agent: request.header(USER_AGENT).unwrap_or_default().into(),
        url: format!("{scheme}://{}{target}", request.header(HOST).unwrap_or_default()),
    }
}
