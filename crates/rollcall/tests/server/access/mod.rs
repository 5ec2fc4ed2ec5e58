//! Who gets in, TLS and limits.

mod browsers;
mod connections;
mod deny_by_default;
mod first_start;
mod grpc_limits;
mod limits;
mod rights;
mod tls;
mod trust;

use std::net::SocketAddr;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;

use crate::support::{Launch, Link, PATIENCE, Reply, Server, Web};

pub(crate) const PASSWORD: &str = "the admin's pass+word";
const LOOKUP_TCP: &str = "NSQ lookup TCP";
const LOOKUP_HTTP: &str = "NSQ lookup HTTP";
pub(crate) const ADMIN_HTTP: &str = "admin HTTP";
const SERVICES: &str = "/v1/ns/service/list?pageNo=1&pageSize=99";

pub(crate) fn guarded(args: &[&str]) -> Launch {
    Launch::new(&["--auth", "always"]).args(args).variable("ROLLCALL_ADMIN_PASSWORD", PASSWORD)
}

pub(crate) async fn try_login(web: &Web, user: &str, password: &str) -> Reply {
    web.submit("POST", "/v1/auth/login", &[("username", user), ("password", password)]).await
}

async fn login(server: &Server, user: &str, password: &str) -> String {
    try_login(&server.nacos(), user, password).await.ok().json()["accessToken"].as_str().unwrap().into()
}

pub(crate) fn bearing(web: Web, token: &str) -> Web {
    web.header("authorization", &format!("Bearer {token}"))
}

pub(crate) async fn as_admin(server: &Server) -> Web {
    bearing(server.nacos(), &login(server, "admin", PASSWORD).await)
}

async fn link_bearing(server: &Server, module: &str, token: &str) -> Link {
    let mut link = Link::open(server.address("Nacos gRPC"), module).await;
    link.headers.insert("accessToken".into(), token.into());
    link
}

/// An API token with a role of the same name, which has these resources and actions.
pub(crate) async fn api_token(admin: &Web, name: &str, permissions: &[(&str, &str)]) -> String {
    let made = admin.submit("POST", "/v3/auth/token", &[("name", name), ("role", name)]).await.ok().json();
    for &(resource, action) in permissions {
        permit(admin, "POST", name, resource, action).await;
    }
    made["data"]["token"].as_str().unwrap().into()
}

pub(crate) async fn permit(admin: &Web, method: &str, role: &str, resource: &str, action: &str) {
    admin.ask(method, "/v1/auth/permissions", &[("role", role), ("resource", resource), ("action", action)]).await.ok();
}

pub(crate) async fn publish(web: &Web, data_id: &str, content: &str) -> Reply {
    web.submit("POST", "/v1/cs/configs", &[("dataId", data_id), ("group", "g"), ("content", content)]).await
}

async fn status(web: &Web, method: &str, target: &str) -> u16 {
    web.ask(method, target, &[]).await.status
}

async fn connect_from(source: &str, address: SocketAddr) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(SocketAddr::new(source.parse().unwrap(), 0)).unwrap();
    socket.connect(address).await.unwrap()
}

/// What comes back first, which is nothing if the server hangs up.
async fn exchange(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), sent: impl AsRef<[u8]>) -> String {
    let _ = stream.write_all(sent.as_ref()).await;
    let _ = stream.flush().await;
    let mut reply = Vec::with_capacity(4096);
    let _ = timeout(PATIENCE, stream.read_buf(&mut reply)).await.expect("neither a reply nor a close");
    String::from_utf8_lossy(&reply).into()
}

fn get(target: &str) -> String {
    format!("GET /nacos{target} HTTP/1.1\r\nHost: localhost\r\n\r\n")
}

fn identify(hostname: &str) -> Vec<u8> {
    let body = format!(
        r#"{{"hostname":"{hostname}","broadcast_address":"127.0.0.1","tcp_port":1,"http_port":{},"version":"1"}}"#,
        hostname.len()
    );
    [b"  V1IDENTIFY\n", &(body.len() as u32).to_be_bytes()[..], body.as_bytes()].concat()
}

/// An nsqd at `source` that has one topic. The length of its name tells it from others.
async fn nsqd(server: &Server, source: &str, hostname: &str, topic: &str) -> TcpStream {
    let mut stream = connect_from(source, server.address(LOOKUP_TCP)).await;
    assert!(exchange(&mut stream, identify(hostname)).await.contains("version"));
    assert!(exchange(&mut stream, format!("REGISTER {topic}\n")).await.ends_with("OK"));
    stream
}
