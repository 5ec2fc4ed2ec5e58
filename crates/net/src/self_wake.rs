use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};

/// More than this in a row, and the other tasks get their turn.
const MAX_POLLS_PER_TURN: usize = 16;

const IDLE: u8 = 0;
const POLLING: u8 = 1;
const WOKEN: u8 = 2;

/// Runs `future`, polling it again on the spot when it wakes itself. It must stay within one task.
///
/// HTTP/2 wakes its own task for each frame that it queues. Left to the runtime, each of those would send the task
/// through the run queue and rouse another thread to steal it.
pub async fn absorbing_self_wakes<F: Future>(mut future: Pin<&mut F>) -> F::Output {
    let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let relay = Arc::new(Relay { state: AtomicU8::new(IDLE), task });
    let waker = Waker::from(Arc::clone(&relay));
    poll_fn(|_| {
        for _ in 0..MAX_POLLS_PER_TURN {
            relay.state.swap(POLLING, AcqRel);
            let poll = future.as_mut().poll(&mut Context::from_waker(&waker));
            if poll.is_ready() || relay.state.swap(IDLE, AcqRel) == POLLING {
                return poll;
            }
        }
        relay.task.wake_by_ref();
        Poll::Pending
    })
    .await
}

struct Relay {
    state: AtomicU8,
    task: Waker,
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.fetch_or(WOKEN, AcqRel) == IDLE {
            self.task.wake_by_ref();
        }
    }
}
