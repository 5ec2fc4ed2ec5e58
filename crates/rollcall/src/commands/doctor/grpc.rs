//! What SDKs from 2.0 on need: a second port, one connection for all their streams, and pushes.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use super::conversation::{Breakdown, Conversation, Pushes};
use super::{Checked, Examination, Fault, SERVICE};

/// The HTTP/2 preface and an empty SETTINGS frame.
const GREETING: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
const PORT_OFFSET: u16 = 1000;
/// Older servers do not acknowledge a setup, and refuse calls until they have dealt with it.
const SETUP_PAUSE: Duration = Duration::from_millis(100);
const SETUP_ATTEMPTS: u32 = 20;
const UNREGISTERED: u64 = 301;

const FORWARD_AS_TCP: &str = "Forward this port as plain TCP (nginx `stream`, HAProxy `mode tcp`, a network load \
     balancer). The server knows a client by its connection, which an HTTP or gRPC proxy does not keep whole.";

impl Examination<'_> {
    pub(super) async fn check_grpc(&mut self, token: Option<&str>) -> Option<()> {
        let port = self.note("gRPC port", self.reach_grpc().await)?;
        let (mut conversation, pushes) = self.note("gRPC connection", self.in_time(self.converse(port)).await)?;
        conversation.headers.extend(token.map(|token| ("accessToken".into(), token.into())));
        self.note("gRPC subscription", self.in_time(self.subscribe(&conversation)).await)?;
        let pushed = async {
            pushes.first().await.map_err(broken)?;
            Ok(((), "the server's push arrived".into()))
        };
        self.note("gRPC push", self.in_time(pushed).await)
    }

    async fn in_time<T>(&self, step: impl Future<Output = Checked<T>>) -> Checked<T> {
        let late = |_| Err(Fault::new(format_args!("nothing came within {:?}", self.doctor.timeout), FORWARD_AS_TCP));
        timeout(self.doctor.timeout, step).await.unwrap_or_else(late)
    }

    /// Greets the port by hand, since what answers in place of HTTP/2 says what is wrong.
    async fn reach_grpc(&self) -> Checked<u16> {
        let port = self.doctor.grpc_port.or(self.http.address.port.checked_add(PORT_OFFSET));
        let port = port.ok_or_else(|| Fault::new("there is no port 1000 higher", "Use a lower port for HTTP."))?;
        let open_it = format!(
            "SDKs from 2.0 on are given port {}, and then connect to {port}. Open that in firewalls and security groups, \
             and publish it in Docker, Kubernetes and load balancers. Without it they report \"Client not connected, \
             current status:STARTING\".",
            self.http.address.port
        );
        self.reach(port).await.map_err(|found| Fault::new(found, &open_it))?;
        let greeted = async {
            let mut socket = self.connect(port).await?;
            socket.write_all(GREETING).await.map_err(|error| error.to_string())?;
            let mut opening = [0; 5];
            socket.read_exact(&mut opening).await.map(|_| opening).map_err(|_| "it closed the connection".to_owned())
        };
        match timeout(self.doctor.timeout, greeted).await.unwrap_or_else(|_| Err("it stays silent".into())) {
            Ok([0, _, _, 4, _]) => Ok((port, format!("port {port} speaks HTTP/2"))),
            Ok([b'H', b'T', b'T', b'P', b'/']) => Err(Fault::new(
                format_args!("port {port} answers in HTTP/1: an HTTP proxy is in front of gRPC"),
                FORWARD_AS_TCP,
            )),
            other => Err(Fault::new(
                format_args!(
                    "port {port} does not speak HTTP/2: {}",
                    other.err().unwrap_or("it sent something else".into())
                ),
                "Either a proxy there has no server behind it, or only one side uses TLS. Give an https:// address for TLS; \
                 in the Java SDK it is nacos.remote.client.rpc.tls.enable=true.",
            )),
        }
    }

    async fn converse(&self, port: u16) -> Checked<(Conversation, Pushes)> {
        let socket = self.connect(port).await.map_err(|found| Fault::new(found, FORWARD_AS_TCP))?;
        let conversation = Conversation::open(socket, self.origin(port)).await.map_err(broken)?;
        let identify = async || {
            let reply = conversation.call("ServerCheckRequest", json!({})).await.map_err(broken)?;
            reply["connectionId"].as_str().map(str::to_owned).ok_or_else(|| broken(Breakdown::NotNacos))
        };
        let id = identify().await?;
        let pushes = conversation.set_up().await.map_err(broken)?;
        if identify().await? != id {
            return Err(Fault::new("two calls on one connection reached the server on different ones", FORWARD_AS_TCP));
        }
        Ok(((conversation, pushes), format!("the server knows it as {id:?}")))
    }

    async fn subscribe(&self, conversation: &Conversation) -> Checked<()> {
        let request = json!({
            "namespace": self.doctor.namespace, "groupName": "DEFAULT_GROUP", "serviceName": SERVICE, "clusters": "",
            "subscribe": true,
        });
        let mut reply = Value::Null;
        for _ in 0..SETUP_ATTEMPTS {
            reply = conversation.call("SubscribeServiceRequest", request.clone()).await.map_err(broken)?;
            if reply["errorCode"] != UNREGISTERED {
                break;
            }
            sleep(SETUP_PAUSE).await;
        }
        let said = format!("the server said {:.300}", reply["message"].to_string());
        match reply["errorCode"].as_u64() {
            _ if reply["resultCode"] == 200 => Ok(((), format!("subscribed to {SERVICE}"))),
            Some(UNREGISTERED) => Err(Fault::new(said, FORWARD_AS_TCP)),
            Some(401 | 403) => Err(Fault::new(said, self.advice_on_rights())),
            _ => Err(Fault::new(said, "Look in the server's log.")),
        }
    }
}

fn broken(breakdown: Breakdown) -> Fault {
    Fault::new(format_args!("what is at this port does not carry Nacos's gRPC: {breakdown}"), FORWARD_AS_TCP)
}
