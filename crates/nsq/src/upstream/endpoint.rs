use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{Method, Uri, request};
use percent_encoding::percent_decode_str;

/// An HTTP or HTTPS URL from the settings. A user and password in it are sent as basic authentication, and never shown.
#[derive(Clone)]
pub struct Endpoint {
    url: String,
    authorization: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a URL that starts with http:// or https://")]
pub struct InvalidEndpoint;

impl FromStr for Endpoint {
    type Err = InvalidEndpoint;

    fn from_str(text: &str) -> Result<Self, InvalidEndpoint> {
        let uri: Uri = text.parse().map_err(|_| InvalidEndpoint)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(InvalidEndpoint);
        };
        let (login, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let authorization = (!login.is_empty()).then(|| {
            let mut pair: Vec<u8> = percent_decode_str(login).collect();
            pair.extend((!login.contains(':')).then_some(b':'));
            format!("Basic {}", STANDARD.encode(pair))
        });
        let target = uri.path_and_query().map_or("/", |target| target.as_str());
        Ok(Self { url: format!("{scheme}://{host}{target}"), authorization })
    }
}

impl Endpoint {
    /// A request to the URL itself, or to `below`, a path and query under it.
    pub(crate) fn request(&self, method: Method, below: Option<&str>) -> request::Builder {
        let url = below.map_or_else(|| self.url.clone(), |below| [self.url.trim_end_matches('/'), below].concat());
        let request = http::Request::builder().method(method).uri(url);
        self.authorization.iter().fold(request, |request, login| request.header(AUTHORIZATION, login))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url)
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
