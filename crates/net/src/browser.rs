//! Keeps a web page from using the rights that the operator's browser has by its address.
//!
//! A page has two ways in: a request to another site, which the browser marks as such, and a name of its own that it
//! points at this server, which shows in `Host`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use http::header::{
    ACCEPT_LANGUAGE, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERER, USER_AGENT, X_CONTENT_TYPE_OPTIONS,
    X_FRAME_OPTIONS,
};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method};

use crate::Network;

static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
static FETCH_MODE: HeaderName = HeaderName::from_static("sec-fetch-mode");
static FETCH_DESTINATION: HeaderName = HeaderName::from_static("sec-fetch-dest");
static FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
static RESOURCE_POLICY: HeaderName = HeaderName::from_static("cross-origin-resource-policy");

/// Who made a request, by the headers that a page cannot forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sender {
    Program,
    /// One of this server's pages, or the address bar.
    OwnSite,
    OtherSite,
    /// It does not say on whose behalf. Browsers send `Sec-Fetch-Site` only over TLS and to `localhost`.
    Browser,
}

impl Sender {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        let is_own = if let Some(site) = headers.get(&FETCH_SITE) {
            site == "same-origin" || site == "none"
        } else if let Some(url) = headers.get(ORIGIN).or_else(|| headers.get(REFERER)) {
            let host = url.as_bytes().split(|&byte| byte == b'/').nth(2).unwrap_or_default();
            // A page that sets the second header needs a preflight, which is refused.
            [headers.get(HOST), headers.get(&FORWARDED_HOST)]
                .iter()
                .flatten()
                .any(|own| own.as_bytes().eq_ignore_ascii_case(host))
        } else {
            // A script can replace the agent in some browsers, but cannot drop the languages. Node's `fetch` sends those
            // too, with a header that browsers send only beside `Sec-Fetch-Site`.
            let is_browser = headers.get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"Mozilla/"))
                || (headers.contains_key(ACCEPT_LANGUAGE) && !headers.contains_key(&FETCH_MODE));
            return if is_browser { Self::Browser } else { Self::Program };
        };
        if is_own { Self::OwnSite } else { Self::OtherSite }
    }

    /// Tells a browser not to hand the reply to another site, nor to run a config as a script or a page.
    pub(crate) fn protect(self, headers: &mut HeaderMap, has_pages: bool) {
        if self != Self::Program {
            headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.insert(X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
            headers.insert(&RESOURCE_POLICY, HeaderValue::from_static("same-origin"));
            headers.extend((!has_pages).then_some((CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"))));
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("a page of another site may not call this server\n")]
    OtherSite,
    #[error(
        "this server does not know itself as {0:?}, and a web page could be using that name to reach it; \
         if the name is yours, start the server with --allow-host {0:?}\n"
    )]
    UnknownName(String),
}

#[derive(Clone, Debug, Default)]
pub struct BrowserGuard {
    /// What the server is called, besides `localhost` and its addresses.
    pub names: Vec<String>,
    /// Nobody needs credentials, so every request must use one of the names.
    pub is_open: bool,
    /// Browsers in these networks must. Programs there use whatever name their DNS has for the server.
    pub trusted: Vec<Network>,
}

impl BrowserGuard {
    pub(crate) fn check(&self, head: &Parts, peer: IpAddr, sender: Sender, has_pages: bool) -> Result<(), Refusal> {
        if sender == Sender::OtherSite && !(has_pages && follows_a_link(head)) {
            return Err(Refusal::OtherSite);
        }
        if self.is_open || (sender != Sender::Program && self.trusted.iter().any(|network| network.contains(peer))) {
            let host = head.headers.get(HOST).map(|host| String::from_utf8_lossy(host.as_bytes()));
            if let Some(name) = host.as_deref().map(name_in).filter(|name| !self.knows(name)) {
                return Err(Refusal::UnknownName(name.chars().take(253).collect()));
            }
        }
        Ok(())
    }

    fn knows(&self, name: &str) -> bool {
        let is_local = || name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost"));
        name.parse::<Ipv4Addr>().is_ok()
            || is_local()
            || name.is_empty()
            || name.parse::<Ipv6Addr>().is_ok()
            || self.names.iter().any(|own| own == "*" || name_in(own).eq_ignore_ascii_case(name))
    }
}

fn follows_a_link(head: &Parts) -> bool {
    let is_for_a_window = head.headers.get(&FETCH_DESTINATION).is_none_or(|destination| destination == "document");
    head.method == Method::GET && is_for_a_window && !head.headers.contains_key(ORIGIN)
}

/// Without the port, the brackets of an IPv6 address, and the dot that may end a name.
fn name_in(host: &str) -> &str {
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split([']', '%']).next(),
        None => host.split(':').next().map(|name| name.trim_end_matches('.')),
    }
    .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(guard: &BrowserGuard, has_pages: bool, headers: &[(&str, &str)]) -> Result<(), Refusal> {
        let request =
            headers.iter().fold(http::Request::get("/"), |request, (name, value)| request.header(*name, *value));
        let (head, ()) = request.body(()).unwrap().into_parts();
        guard.check(&head, [10, 0, 0, 7].into(), Sender::of(&head.headers), has_pages)
    }

    #[test]
    fn an_open_server_answers_to_its_own_names_only() {
        let guard = BrowserGuard { names: vec!["Registry.test".into()], is_open: true, trusted: Vec::new() };
        for host in ["127.0.0.1:8848", "[::1]:8848", "LOCALHOST", "a.localhost.:1", "registry.TEST:8848"] {
            assert_eq!(verdict(&guard, false, &[("host", host)]), Ok(()), "{host}");
        }
        for name in ["rebound.test", "localhost.rebound.test", "127.0.0.1.rebound.test", "notlocalhost"] {
            assert_eq!(verdict(&guard, true, &[("host", name)]), Err(Refusal::UnknownName(name.into())));
        }
    }

    #[test]
    fn on_a_network_only_trusted_browsers_are_held_to_the_names() {
        let trusting = |network: &str| BrowserGuard { trusted: vec![network.parse().unwrap()], ..Default::default() };
        let (host, browser) = (("host", "nacos.svc"), ("user-agent", "Mozilla/5.0"));
        assert_eq!(verdict(&trusting("10.0.0.0/8"), false, &[host]), Ok(()));
        assert!(verdict(&trusting("10.0.0.0/8"), false, &[host, browser]).is_err());
        let (languages, node) = (("accept-language", "*"), ("sec-fetch-mode", "cors"));
        assert!(verdict(&trusting("10.0.0.0/8"), false, &[host, ("user-agent", "curl"), languages]).is_err());
        assert_eq!(verdict(&trusting("10.0.0.0/8"), false, &[host, languages, node]), Ok(()));
        assert_eq!(verdict(&trusting("10.9.0.0/16"), false, &[host, browser]), Ok(()));
    }

    #[test]
    fn another_site_may_link_to_a_page_and_do_nothing_else() {
        let (guard, host) = (BrowserGuard::default(), ("host", "localhost:4171"));
        let allowed =
            |headers: &[_]| [false, true].map(|pages| verdict(&guard, pages, &[headers, &[host]].concat()).is_ok());
        assert_eq!(allowed(&[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]), [false, true]);
        assert_eq!(allowed(&[("referer", "http://wiki.test/localhost:4171")]), [false, true]);
        assert_eq!(allowed(&[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "script")]), [false, false]);
        assert_eq!(allowed(&[("origin", "http://localhost:3000")]), [false, false]);
        assert_eq!(allowed(&[("origin", "null")]), [false, false]);
        assert_eq!(allowed(&[("origin", "http://localhost:4171")]), [true, true]);
        assert_eq!(allowed(&[("origin", "https://proxy.test"), ("x-forwarded-host", "proxy.test")]), [true, true]);
        assert_eq!(allowed(&[("sec-fetch-site", "none")]), [true, true]);
    }
}
