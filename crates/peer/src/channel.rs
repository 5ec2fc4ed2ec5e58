use std::io::{self, ErrorKind};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::timeout;

use crate::{PeerError, Refusal, SILENCE, Stream};

/// Room for the largest transaction that the store takes.
const MAX_FRAME_BYTES: usize = 320 << 20;
/// A frame may take any time, as long as each piece of this size takes less than [`SILENCE`].
const PIECE_BYTES: usize = 64 << 10;
const PREFIX_BYTES: usize = 4;

/// One connection. A frame is a big-endian length and that many bytes of postcard. After an error, drop it.
pub struct Channel(BufReader<Box<dyn Stream>>);

/// A frame for [`Channel::write`], which the other end takes with [`Channel::receive`].
pub fn encode(message: &impl Serialize) -> Result<Bytes, PeerError> {
    frame(&Ok::<_, Refusal>(message))
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, PeerError> {
    Ok(postcard::from_bytes(bytes)?)
}

pub(crate) fn frame(value: &impl Serialize) -> Result<Bytes, PeerError> {
    let mut frame = postcard::to_io(value, vec![0; PREFIX_BYTES])?;
    let length = within_limit(frame.len() - PREFIX_BYTES)? as u32;
    frame[..PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
    Ok(frame.into())
}

fn within_limit(length: usize) -> io::Result<usize> {
    let excess = || format!("a message of {length} bytes is over the limit of {MAX_FRAME_BYTES}");
    if length <= MAX_FRAME_BYTES { Ok(length) } else { Err(io::Error::new(ErrorKind::InvalidData, excess())) }
}

async fn within<T>(patience: Duration, step: impl Future<Output = io::Result<T>>) -> Result<T, PeerError> {
    Ok(timeout(patience, step).await.map_err(|_| PeerError::Silent)??)
}

impl Channel {
    pub(crate) fn new(stream: Box<dyn Stream>) -> Self {
        Self(BufReader::new(stream))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), PeerError> {
        self.write(&encode(message)?).await
    }

    pub async fn refuse(&mut self, refusal: Refusal) -> Result<(), PeerError> {
        self.write(&frame(&Err::<(), _>(refusal))?).await
    }

    pub async fn write(&mut self, frame: &[u8]) -> Result<(), PeerError> {
        for piece in frame.chunks(PIECE_BYTES) {
            within(SILENCE, self.0.write_all(piece)).await?;
        }
        within(SILENCE, self.0.flush()).await
    }

    /// `patience` is for the message to begin.
    pub async fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> Result<T, PeerError> {
        Ok(decode::<Result<T, Refusal>>(&self.read(patience).await?)??)
    }

    pub(crate) async fn read(&mut self, patience: Duration) -> Result<Vec<u8>, PeerError> {
        let length = within_limit(within(patience, self.0.read_u32()).await? as usize)?;
        let mut frame = vec![0; length];
        for piece in frame.chunks_mut(PIECE_BYTES) {
            within(SILENCE, self.0.read_exact(piece)).await?;
        }
        Ok(frame)
    }

    /// Between two calls nothing arrives but the end of the connection.
    pub(crate) fn is_idle(&mut self) -> bool {
        self.0.fill_buf().now_or_never().is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Why a frame that announces so many bytes, and brings none, is not read.
    async fn fault_of(length: usize) -> Option<ErrorKind> {
        let mut channel = Channel::new(Box::new(io::Cursor::new((length as u32).to_be_bytes().to_vec())));
        if let Err(PeerError::Broken(error)) = channel.read(SILENCE).await { Some(error.kind()) } else { None }
    }

    #[tokio::test]
    async fn a_frame_past_the_limit_is_refused_unread() {
        assert_eq!(fault_of(MAX_FRAME_BYTES).await, Some(ErrorKind::UnexpectedEof));
        assert_eq!(fault_of(MAX_FRAME_BYTES + 1).await, Some(ErrorKind::InvalidData));
    }
}
