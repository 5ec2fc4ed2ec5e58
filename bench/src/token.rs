//! When Rollcall asks for credentials, every request carries an ordinary user's login token.

use std::cell::RefCell;
use std::net::SocketAddr;

use http::Method;
use serde::Deserialize;

use crate::failure::Result;
use crate::trial::Background;
use crate::web::Client;

/// Of a throwaway server on loopback.
pub(crate) const PASSWORD: &str = "bench";

thread_local! {
    /// The generator has one thread, and loads one server at a time.
    static TOKEN: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) fn current() -> Option<String> {
    TOKEN.with_borrow(Clone::clone)
}

pub(crate) fn forget() {
    TOKEN.set(None);
}

/// Makes a user who is no administrator, so that each request is matched against permissions, and logs it in.
pub(crate) async fn obtain(address: SocketAddr) -> Result<()> {
    let (background, _faults) = Background::new();
    let mut client = Client::connect(address, &background).await?;
    log_in(&mut client, "admin").await?;
    for target in [
        &format!("users?username=app&password={PASSWORD}"),
        "roles?role=app&username=app",
        "permissions?role=app&action=rw&resource=another:*:*",
        "permissions?role=app&action=rw&resource=nsq:*:topic/*",
        "permissions?role=app&action=rw&resource=public:*:*",
    ] {
        client.send(Method::POST, &format!("/nacos/v1/auth/{target}")).await?;
    }
    log_in(&mut client, "app").await
}

async fn log_in(client: &mut Client, user: &str) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Login {
        access_token: String,
    }
    let answer =
        client.send(Method::POST, &format!("/nacos/v1/auth/login?username={user}&password={PASSWORD}")).await?;
    TOKEN.set(Some(serde_json::from_slice::<Login>(&answer)?.access_token));
    Ok(())
}
