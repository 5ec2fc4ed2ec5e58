//! What each client of a group holds, and since when.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::time::Instant;

use tokio::sync::Notify;
use tokio::time::timeout;

use crate::failure::{Failure, PATIENCE, Result, ensure};

/// Has a seat for each client, which stays empty until that client is first told something.
pub(crate) struct Audience<T> {
    seats: RefCell<Vec<Option<(T, Instant)>>>,
    changed: Notify,
    hushed: Cell<bool>,
    released: Notify,
}

impl<T: Copy + Debug + PartialEq> Audience<T> {
    pub(crate) fn new() -> Self {
        Self { seats: RefCell::default(), changed: Notify::new(), hushed: Cell::new(false), released: Notify::new() }
    }

    pub(crate) fn add_seat(&self) -> usize {
        let mut seats = self.seats.borrow_mut();
        seats.push(None);
        seats.len() - 1
    }

    pub(crate) fn held(&self, seat: usize) -> Option<T> {
        self.seats.borrow()[seat].map(|(held, _)| held)
    }

    /// Holds back acknowledgements until [`Self::all_hold`] has its answer. Real clients send theirs from other
    /// machines; here, writing them would make the generator slower than the server that it times.
    pub(crate) fn hush(&self) {
        self.hushed.set(true);
    }

    /// Returns once the client may acknowledge. A repeat of what it already holds keeps the earlier time.
    pub(crate) async fn tell(&self, seat: usize, news: T, arrived: Instant) {
        if self.held(seat) != Some(news) {
            self.seats.borrow_mut()[seat] = Some((news, arrived));
            self.changed.notify_one();
            if self.hushed.get() {
                self.released.notified().await;
            }
        }
    }

    /// Waits until all hold `wanted`, and returns when the last of them received it. Takes one waiter at a time.
    pub(crate) async fn all_hold(&self, wanted: T) -> Result<Instant> {
        let count = self.seats.borrow().len();
        let arrivals = || -> Vec<Instant> {
            self.seats.borrow().iter().flatten().filter(|(held, _)| *held == wanted).map(|(_, at)| *at).collect()
        };
        let wait = async {
            for seat in 0..count {
                while self.held(seat) != Some(wanted) {
                    self.changed.notified().await;
                }
            }
        };
        timeout(PATIENCE, wait).await.map_err(|_| {
            Failure::Late(format!("only {} of {count} clients came to hold {wanted:?}", arrivals().len()))
        })?;
        self.hushed.set(false);
        self.released.notify_waiters();
        let arrivals = arrivals();
        ensure!(arrivals.len() == count, "{} clients were moved on from {wanted:?}", count - arrivals.len());
        Ok(arrivals.into_iter().max().unwrap_or_else(Instant::now))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn the_time_is_that_of_the_last_client_and_not_of_a_repeat() {
        let audience = Audience::new();
        let (first, second, start) = (audience.add_seat(), audience.add_seat(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        audience.tell(first, "new", at(1)).await;
        audience.tell(second, "old", at(2)).await;
        assert!(audience.all_hold("new").now_or_never().is_none());
        audience.tell(second, "new", at(3)).await;
        audience.tell(first, "new", at(4)).await;
        assert_eq!(audience.all_hold("new").await.unwrap(), at(3));
    }

    #[tokio::test]
    async fn a_hushed_client_acknowledges_once_all_are_told() {
        let audience = Audience::new();
        let seat = audience.add_seat();
        audience.hush();
        let mut told = std::pin::pin!(audience.tell(seat, "new", Instant::now()));
        assert!(told.as_mut().now_or_never().is_none());
        audience.all_hold("new").await.unwrap();
        assert!(told.now_or_never().is_some());
    }
}
