use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::AcqRel;
use std::task::{Context, Poll, Wake, Waker};

/// More than this in a row, and the other tasks get their turn.
const MAX_POLLS_PER_TURN: usize = 16;

const IDLE: u8 = 0;
const POLLING: u8 = 1;
const WOKEN: u8 = 2;

/// Polls again on the spot when what it polls wakes itself. It must stay within the task that made it.
///
/// HTTP/2 wakes its own task for each frame that it queues. Left to the runtime, each of those would send the task
/// through the run queue and rouse another thread to steal it.
pub struct SelfWakes {
    relay: Arc<Relay>,
    waker: Waker,
}

impl SelfWakes {
    pub async fn of_this_task() -> Self {
        let task = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let relay = Arc::new(Relay { state: AtomicU8::new(IDLE), task });
        Self { waker: Waker::from(Arc::clone(&relay)), relay }
    }

    pub fn absorb<T>(&self, mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> Poll<T> {
        for _ in 0..MAX_POLLS_PER_TURN {
            self.forget();
            let outcome = poll(&mut Context::from_waker(&self.waker));
            if outcome.is_ready() || self.relay.state.swap(IDLE, AcqRel) == POLLING {
                return outcome;
            }
        }
        self.relay.task.wake_by_ref();
        Poll::Pending
    }

    /// Within [`SelfWakes::absorb`], drops the wakes so far. The caller has to go on to poll all that it waits for.
    pub fn forget(&self) {
        self.relay.state.swap(POLLING, AcqRel);
    }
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
