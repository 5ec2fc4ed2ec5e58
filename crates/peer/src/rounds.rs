use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use tokio::sync::Mutex;

/// Lets all who wait for the same question share one round trip, which begins after each of them has asked.
#[derive(Debug)]
pub struct Rounds<T> {
    begun: AtomicU64,
    last: Mutex<Option<(u64, T)>>,
}

impl<T> Default for Rounds<T> {
    fn default() -> Self {
        Self { begun: AtomicU64::new(0), last: Mutex::new(None) }
    }
}

impl<T: Clone> Rounds<T> {
    /// Runs `round` unless another caller's serves. If the one who runs it gives up, the next in line runs its own.
    pub async fn share<F: Future<Output = T>>(&self, round: impl FnOnce() -> F) -> T {
        let too_early = self.begun.load(SeqCst);
        let mut last = self.last.lock().await;
        if let Some((_, outcome)) = last.as_ref().filter(|(number, _)| *number > too_early) {
            return outcome.clone();
        }
        let number = self.begun.fetch_add(1, SeqCst) + 1;
        last.insert((number, round().await)).1.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn those_who_ask_during_a_round_share_the_next() {
        let (rounds, count) = (Rounds::default(), AtomicU64::new(0));
        let round = || async {
            let number = count.fetch_add(1, SeqCst);
            tokio::task::yield_now().await;
            number
        };
        assert_eq!(futures_util::future::join_all((0..4).map(|_| rounds.share(round))).await, [0, 1, 1, 1]);
    }
}
