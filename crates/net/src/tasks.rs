use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tokio_util::task::TaskTracker;

/// A group of tasks that are told to stop together, and can be waited for.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    stop: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    /// Runs a task that watches [`Tasks::stopping`] itself, so that it can finish what it is doing.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn(task);
    }

    /// Runs a task that is dropped wherever it stands when the group stops.
    pub fn spawn_until_stopped(&self, task: impl Future<Output = ()> + Send + 'static) {
        let stop = self.stop.child_token();
        self.tracker.spawn(stop.run_until_cancelled_owned(task));
    }

    /// Completes once the group is told to stop. Polling it takes no lock that other tasks share.
    pub fn stopping(&self) -> WaitForCancellationFutureOwned {
        self.stop.child_token().cancelled_owned()
    }

    /// Tells every task to stop, and returns when all have ended.
    pub async fn stop(&self) {
        self.stop.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
