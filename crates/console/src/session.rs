//! Logging in and out. A session is a login token in a cookie that scripts cannot read, so any node accepts it.

use http::header::{AUTHORIZATION, COOKIE, ORIGIN, SET_COOKIE};
use http::{HeaderValue, StatusCode};
use maud::html;
use rollcall_access::Credentials;
use rollcall_net::Request;

use crate::reply::{Done, Outcome, Problem, Reply};
use crate::ui::{self, Field, Page};
use crate::visit::Visit;

const SESSION: &str = "rollcall_session";

pub(crate) fn cookie<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    let cookies = request.header(COOKIE)?.split(';').filter_map(|pair| pair.trim().split_once('='));
    cookies.into_iter().find(|(given, _)| *given == name).map(|(_, value)| value)
}

pub(crate) fn credentials(request: &Request) -> Credentials<'_> {
    let header = || Credentials::from_authorization(request.header(AUTHORIZATION));
    cookie(request, SESSION).map_or_else(header, Credentials::Token)
}

/// A form cannot send this header, and a script of another site would need a preflight, which is refused.
pub(crate) fn require_own_script(request: &Request) -> Result<(), Problem> {
    let refusal = || t!("Only the console's own pages may do this.", "只有控制台自己的页面才能执行此操作。");
    request.header("x-rollcall-console").map(drop).ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, refusal()))
}

pub(crate) async fn login_page(visit: &Visit) -> Outcome {
    let form = html! {
        form.stack method="post" action=(ui::url("login", &[("next", visit.get("next"))])) {
            (Field::new("user", t!("User name", "用户名")).required().completing("username"))
            (Field::new("password", t!("Password", "密码")).kind("password").required().completing("current-password"))
            (ui::error_place())
            button.primary { (t!("Log in", "登录")) }
        }
    };
    Page::new(t!("Log in", "登录"), form).alone().reply()
}

pub(crate) async fn log_in(visit: &Visit) -> Outcome {
    // With `./` in front, no text can name another site.
    let done = Done::default().going(format!("./{}", visit.get("next").trim_start_matches('/')));
    start_session(visit, visit.word("user"), visit.get("password"), &done).await
}

/// The cookie goes whatever comes of the write, so that nobody is left logged in at a shared machine.
pub(crate) async fn log_out(visit: &Visit) -> Outcome {
    let done = match visit.gate().log_out(cookie(&visit.request, SESSION).unwrap_or_default()).await {
        Ok(()) => Done::default(),
        Err(error) => Done::saying(t!(
            "This browser is logged out, but a copy of its token would work until it runs out: {error}",
            "此浏览器已退出，但其令牌的副本在过期前仍然有效：{error}"
        ))
        .in_part(),
    };
    with_cookie(visit, &done.going("login"), "", 0)
}

/// A new password ends every login of the user, so this one is made afresh.
pub(crate) async fn change_password(visit: &Visit) -> Outcome {
    let user = visit.caller.user().map_or("", |user| user);
    visit.gate().log_in(visit.request.peer, user, visit.get("current")).await?;
    visit.operations().accounts().set_password(&visit.caller, user, visit.get("password")).await?;
    let done = Done::saying(t!("Your password is changed.", "密码已修改。"));
    start_session(visit, user, visit.get("password"), &done).await
}

async fn start_session(visit: &Visit, user: &str, password: &str, done: &Done) -> Outcome {
    let login = visit.gate().log_in(visit.request.peer, user, password).await?;
    with_cookie(visit, done, login.token.expose(), login.lifetime.as_secs())
}

/// The cookie names no path, so the browser confines it to the one under which it sees the console.
fn with_cookie(visit: &Visit, done: &Done, token: &str, seconds: u64) -> Outcome {
    let is_secure = visit.request.header(ORIGIN).is_some_and(|origin| origin.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    let cookie = format!("{SESSION}={token}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    let mut response = done.response();
    response.headers_mut().insert(SET_COOKIE, HeaderValue::try_from(cookie).map_err(Problem::invalid)?);
    Ok(Reply::Raw(response))
}
