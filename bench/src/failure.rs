//! Why a row has no figure for a server.

use std::path::PathBuf;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

/// How long a server may take over anything that a row waits for.
pub(crate) const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("wrong answer: {0}")]
    Wrong(String),
    #[error("wrong answer: {0}")]
    Json(#[from] serde_json::Error),
    #[error("wrong answer: {0}")]
    Protobuf(#[from] prost::DecodeError),
    #[error("timed out: {0}")]
    Late(String),
    #[error("the server closed a connection")]
    Closed,
    #[error("could not start: {0}")]
    Start(String),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("HTTP/2: {0}")]
    H2(#[from] h2::Error),
    #[error("HTTP: {0}")]
    Http(#[from] hyper::Error),
    #[error("could not build a request: {0}")]
    Request(#[from] http::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    System(#[from] nix::Error),
}

/// Returns [`Failure::Wrong`] with the formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::failure::Failure::Wrong(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// The start of an answer, for an error message.
pub(crate) fn excerpt(body: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&body[..body.len().min(200)]))
}

pub(crate) async fn within<T>(limit: Duration, what: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, work).await.map_err(|_| Failure::Late(format!("{what} took over {} s", limit.as_secs())))?
}

/// Repeats a check until it passes, because Nacos's reads trail its writes.
pub(crate) async fn eventually<T>(mut check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match check().await {
            Err(Failure::Wrong(_)) if Instant::now() < deadline => sleep(Duration::from_millis(50)).await,
            outcome => return outcome,
        }
    }
}
