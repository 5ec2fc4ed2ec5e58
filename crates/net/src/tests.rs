//! The time limits, on a clock that jumps to the next timer whenever nothing else is to do.

use std::sync::Arc;

use http::StatusCode;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::Instant;

use crate::{
    BrowserGuard, Handler, Listener, Reception, ReceptionSettings, Request, Response, Speaks, Tasks, serve_http, text,
};

struct Echo;

impl Handler for Echo {
    async fn handle(&self, mut request: Request) -> Response {
        text(StatusCode::OK, request.read_body(10).await.unwrap_or_else(|error| error.to_string().into()))
    }
}

fn reception(flags: &[&str], descriptors: u64) -> Arc<Reception> {
    let command = <ReceptionSettings as clap::Args>::augment_args(clap::Command::new("").no_binary_name(true));
    let settings = clap::FromArgMatches::from_arg_matches(&command.get_matches_from(flags)).unwrap();
    Reception::start(&settings, descriptors, BrowserGuard::default(), &Tasks::default()).unwrap()
}

/// The seconds until the server hangs up on a caller who sends only this, and what it has said.
async fn patience_with(flags: &[&str], sent: &str) -> (u64, String) {
    let mut listener = Listener::bind("test", ([127, 0, 0, 1], 0).into()).unwrap();
    listener.put_behind(&reception(flags, 1024), Speaks::Other);
    let mut caller = TcpStream::connect(listener.address()).await.unwrap();
    caller.write_all(sent.as_bytes()).await.unwrap();
    let (began, mut said) = (Instant::now(), String::new());
    serve_http(listener, &Tasks::default(), Arc::new(Echo));
    // Without a near timer the clock would jump while the sockets' news is still on its way.
    let pulse = async {
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        read = caller.read_to_string(&mut said) => drop(read.unwrap()),
        () = pulse => {}
    }
    (began.elapsed().as_secs(), said)
}

#[tokio::test(start_paused = true)]
async fn each_stage_of_a_connection_has_its_time() {
    assert_eq!(patience_with(&["--proxy-protocol-from", "127.0.0.1"], "PROXY TCP4").await.0, 10);
    assert_eq!(patience_with(&[], "GET / HTTP/1.1\r\n").await.0, 10);
    assert!((120..=240).contains(&patience_with(&[], "GET / HTTP/1.1\r\n\r\n").await.0));
    let (seconds, said) = patience_with(&[], "PUT / HTTP/1.1\r\nContent-Length: 2\r\n\r\nx").await;
    assert!(seconds == 60 && said.ends_with("did not arrive within 60 s"), "{seconds} {said}");
}

#[test]
fn descriptors_are_kept_back_for_the_server_itself() {
    let limits = [64, 1024, 65_536, 1 << 20].map(|descriptors| reception(&[], descriptors).max_connections());
    assert_eq!(limits, [16, 896, 61_440, 200_000]);
}
