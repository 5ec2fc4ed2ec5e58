//! What pages and actions answer, and how that is sent.

use std::fmt::Display;

use http::header::LOCATION;
use http::{HeaderValue, StatusCode};
use maud::Markup;
use rollcall_access::{AccountError, Denied, PermissionError};
use rollcall_config::archive::ArchiveError;
use rollcall_config::{ConfigError, Invalid};
use rollcall_net::{Body, BodyError, ParamsError, Response, json};
use rollcall_node::namespaces::NamespaceError;
use rollcall_node::naming::NamingError;
use rollcall_nsq::admin::AdminError;
use rollcall_operations::{Code, Failure};
use rollcall_registry::services::NameError;
use rollcall_registry::topics::InvalidName;
use rollcall_store::StoreError;
use serde::Serialize;

use crate::ui::{Page, Tone, callout};

pub(crate) type Outcome = Result<Reply, Problem>;

pub(crate) enum Reply {
    Page(Box<Page>),
    Raw(Response),
}

/// Tells the script what to do after an action. Unless it goes elsewhere, the page is brought up to date.
#[derive(Default, Serialize)]
pub(crate) struct Done {
    notice: Option<String>,
    tone: Option<&'static str>,
    go: Option<String>,
    dialog: Option<String>,
}

impl Done {
    pub(crate) fn saying(notice: String) -> Self {
        Self { notice: Some(notice), ..Self::default() }
    }

    pub(crate) fn saved() -> Self {
        Self::saying(t!("Saved.", "已保存。"))
    }

    pub(crate) fn created(name: &str) -> Self {
        Self::saying(t!("Created {name}.", "已创建 {name}。"))
    }

    pub(crate) fn deleted(name: &str) -> Self {
        Self::saying(t!("Deleted {name}.", "已删除 {name}。"))
    }

    pub(crate) fn showing(dialog: Markup) -> Self {
        Self { dialog: Some(dialog.into_string()), ..Self::default() }
    }

    pub(crate) fn in_part(self) -> Self {
        Self { tone: Some(Tone::Warn.class()), ..self }
    }

    pub(crate) fn going(self, to: impl Into<String>) -> Self {
        Self { go: Some(to.into()), ..self }
    }

    pub(crate) fn response(&self) -> Response {
        json(StatusCode::OK, self)
    }

    pub(crate) fn reply(&self) -> Outcome {
        Ok(Reply::Raw(self.response()))
    }
}

/// `to` is relative, so that it holds behind any proxy.
pub(crate) fn redirect(to: &str) -> Response {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::SEE_OTHER;
    response.headers_mut().extend(HeaderValue::try_from(to).ok().map(|to| (LOCATION, to)));
    response
}

#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) message: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, message: cause.to_string() }
    }

    pub(crate) fn invalid(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(crate) fn missing(cause: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }

    pub(crate) fn page(&self) -> Page {
        let heading = match self.status {
            StatusCode::NOT_FOUND => t!("Not found", "未找到"),
            StatusCode::FORBIDDEN => t!("Not allowed", "没有权限"),
            StatusCode::BAD_REQUEST => t!("This address is not valid", "地址无效"),
            _ => t!("This cannot be shown now", "暂时无法显示"),
        };
        Page::new(heading, callout(Tone::Warn, &self.message))
    }
}

impl From<Denied> for Problem {
    fn from(denied: Denied) -> Self {
        let message = match denied {
            Denied::WrongPassword => t!("Unknown user or wrong password.", "用户不存在或密码错误。"),
            Denied::NoCredentials(_) | Denied::InvalidToken | Denied::ExpiredToken => t!(
                "You are not logged in. Log in from another tab, and try again here.",
                "登录已失效。请在另一个标签页登录后，回到这里重试。"
            ),
            denied => denied.to_string(),
        };
        Self::new(StatusCode::FORBIDDEN, message)
    }
}

impl From<Failure> for Problem {
    fn from(Failure { code, message }: Failure) -> Self {
        let status = match code {
            Code::Unauthenticated | Code::Forbidden | Code::Throttled => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self { status, message }
    }
}

impl From<AdminError> for Problem {
    fn from(error: AdminError) -> Self {
        match error {
            AdminError::Denied(denied) => denied.into(),
            AdminError::UnknownTopic(_) | AdminError::UnknownNode => Self::missing(error),
            _ => Self::new(StatusCode::BAD_GATEWAY, error),
        }
    }
}

macro_rules! problem_from {
    ($($error:ty),+ => $convert:expr) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                $convert(error).into()
            }
        }
    )+};
}

problem_from!(AccountError, ConfigError, Invalid, InvalidName, NameError, NamingError => Failure::from);
problem_from!(NamespaceError, PermissionError, StoreError => Failure::from);
problem_from!(ArchiveError, BodyError, ParamsError => |mistake| Code::Invalid.because(mistake));
