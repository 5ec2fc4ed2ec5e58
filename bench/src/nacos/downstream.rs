//! The messages that come down one gRPC call.

use h2::RecvStream;
use h2::client::ResponseFuture;

use super::payload::{Deframer, Frame};
use crate::failure::{Failure, Result, ensure};

pub(super) struct Downstream {
    body: RecvStream,
    deframer: Deframer,
    may_be_compressed: bool,
}

impl Downstream {
    pub(super) async fn open(response: ResponseFuture, accepts_gzip: bool) -> Result<Self> {
        let (head, body) = response.await?.into_parts();
        ensure!(head.status.is_success() && !head.headers.contains_key("grpc-status"), "call refused: {head:?}");
        let may_be_compressed = accepts_gzip && head.headers.get("grpc-encoding").is_some_and(|name| name == "gzip");
        Ok(Self { body, deframer: Deframer::default(), may_be_compressed })
    }

    pub(super) async fn next(&mut self) -> Result<Frame> {
        loop {
            if let Some(frame) = self.deframer.pop() {
                ensure!(
                    self.may_be_compressed || !frame.is_compressed(),
                    "a compressed message, though none was agreed"
                );
                return Ok(frame);
            }
            let chunk = self.body.data().await.ok_or(Failure::Closed)??;
            self.body.flow_control().release_capacity(chunk.len())?;
            self.deframer.push(chunk);
        }
    }

    pub(super) async fn finish(mut self) -> Result<()> {
        while let Some(chunk) = self.body.data().await {
            ensure!(chunk?.is_empty(), "two replies to one request");
        }
        let trailers = self.body.trailers().await?.unwrap_or_default();
        ensure!(trailers.get("grpc-status").is_some_and(|status| status == "0"), "call ended with {trailers:?}");
        Ok(())
    }
}
