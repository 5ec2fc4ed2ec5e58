use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::access::{ADMIN_HTTP, api_token, as_admin, guarded, permit};
use crate::support::{PATIENCE, Server};

struct Events(Lines<BufReader<TcpStream>>);

impl Events {
    /// HTTP/1.0 keeps the lines free of chunk sizes.
    async fn open(server: &Server, headers: &str) -> Self {
        let mut socket = TcpStream::connect(server.address(ADMIN_HTTP)).await.unwrap();
        let request = format!("GET /api/v1/watch?service=orders HTTP/1.0\r\nHost: localhost\r\n{headers}\r\n");
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut events = Self(BufReader::new(socket).lines());
        assert_eq!(events.field("Content-Type").await.unwrap(), "text/event-stream");
        events
    }

    /// The value of the next field of that name, or `None` at the end.
    async fn field(&mut self, name: &str) -> Option<String> {
        loop {
            let line = timeout(PATIENCE, self.0.next_line()).await.unwrap().unwrap()?;
            if let Some(value) = line.strip_prefix(&format!("{name}: ")) {
                return Some(value.into());
            }
        }
    }
}

#[tokio::test]
async fn resuming_after_a_missed_change_brings_a_snapshot() {
    let server = Server::start(&[]).await;
    let id = Events::open(&server, "").await.field("id").await.unwrap();
    server.nacos().register("orders", 1, &[]).await;
    let mut events = Events::open(&server, &format!("Last-Event-ID: {id}\r\n")).await;
    assert_eq!(events.field("event").await.unwrap(), "snapshot");
    assert!(events.field("data").await.unwrap().contains("127.0.0.1:1"));
}

#[tokio::test]
async fn a_stream_ends_with_the_right_to_read() {
    let server = guarded(&[]).start().await;
    let admin = as_admin(&server).await;
    let token = api_token(&admin, "reader", &[("public:*:*", "r")]).await;
    let mut events = Events::open(&server, &format!("Authorization: Bearer {token}\r\n")).await;
    events.field("data").await.unwrap();
    permit(&admin, "DELETE", "reader", "public:*:*", "r").await;
    admin.register("orders", 1, &[]).await;
    assert!(events.field("data").await.unwrap().starts_with(r#"{"code":"forbidden""#));
    assert_eq!(events.field("data").await, None);
}
