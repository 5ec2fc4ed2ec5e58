use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const MAX_CORKED_BYTES: usize = 128 * 1024;
/// HTTP/2 reads until the socket is empty, and closes a connection that has thousands of small frames waiting. A
/// subscriber of many services sends that many acknowledgements, so they have to be taken in between.
const MAX_READ_BYTES_IN_A_ROW: usize = 32 * 1024;

thread_local! {
    /// A connection holds a buffer only while it has unsent bytes, so one does for all the connections of a thread.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// A socket that gathers what is written to it until [`Cork::poll_release`], and is read in portions.
///
/// HTTP/2 flushes after each frame of 16 KiB. Copying the frames together costs far less than a system call for each.
pub(super) struct Cork<S>(Mutex<Corked<S>>);

struct Corked<S> {
    socket: S,
    buffer: Vec<u8>,
    sent: usize,
    /// The socket has taken bytes since it was last flushed.
    unflushed: bool,
    read_in_a_row: usize,
}

impl<S: AsyncWrite + Unpin> Cork<S> {
    pub(super) fn new(socket: S) -> Self {
        Self(Mutex::new(Corked { socket, buffer: Vec::new(), sent: 0, unflushed: false, read_in_a_row: 0 }))
    }

    pub(super) fn poll_release(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.0.lock().poll_release(context)
    }
}

impl<S: AsyncWrite + Unpin> Corked<S> {
    fn poll_release(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.sent < self.buffer.len() {
            match ready!(Pin::new(&mut self.socket).poll_write(context, &self.buffer[self.sent..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                taken => (self.sent, self.unflushed) = (self.sent + taken, true),
            }
        }
        if self.buffer.capacity() > 0 {
            self.sent = 0;
            self.buffer.clear();
            SPARE.set(std::mem::take(&mut self.buffer));
        }
        if self.unflushed {
            ready!(Pin::new(&mut self.socket).poll_flush(context))?;
            self.unflushed = false;
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for &Cork<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (mut corked, before) = (self.0.lock(), into.filled().len());
        let read = std::mem::take(&mut corked.read_in_a_row);
        if read >= MAX_READ_BYTES_IN_A_ROW {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        ready!(Pin::new(&mut corked.socket).poll_read(context, into))?;
        corked.read_in_a_row = read + into.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for &Cork<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let mut corked = self.0.lock();
        if corked.buffer.len() == MAX_CORKED_BYTES {
            ready!(corked.poll_release(context))?;
        }
        if corked.buffer.capacity() == 0 {
            corked.buffer = SPARE.take();
        }
        let taken = bytes.len().min(MAX_CORKED_BYTES - corked.buffer.len());
        corked.buffer.extend_from_slice(&bytes[..taken]);
        Poll::Ready(Ok(taken))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut corked = self.0.lock();
        // A peer that has stopped reading must not hold up the end of its connection.
        let _ = corked.poll_release(context);
        let _ = Pin::new(&mut corked.socket).poll_shutdown(context);
        Poll::Ready(Ok(()))
    }
}
