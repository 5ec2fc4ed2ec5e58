use std::sync::mpsc;

use tokio::sync::oneshot;

use crate::StoreError;

type Job = Box<dyn FnOnce() + Send>;

/// Runs everything that writes to the database, one job at a time and in the order given, as Raft requires.
#[derive(Clone)]
pub(crate) enum Writer {
    Thread(mpsc::Sender<Job>),
    /// For a database in memory, which never blocks. Having no thread keeps a paused clock deterministic.
    Inline,
}

impl Writer {
    /// The thread ends when the last clone is dropped.
    pub(crate) fn thread() -> Result<Self, StoreError> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let thread = std::thread::Builder::new().name("store-writer".into());
        thread.spawn(move || jobs.into_iter().for_each(|job| job())).map_err(StoreError::unavailable)?;
        Ok(Self::Thread(sender))
    }

    pub(crate) fn submit(&self, job: impl FnOnce() + Send + 'static) -> Result<(), StoreError> {
        match self {
            Self::Thread(sender) => sender.send(Box::new(job)).map_err(|_| stopped()),
            Self::Inline => {
                job();
                Ok(())
            }
        }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, result) = oneshot::channel();
        self.submit(move || drop(reply.send(job())))?;
        result.await.map_err(|_| stopped())?
    }
}

fn stopped() -> StoreError {
    StoreError::unavailable("its writer has stopped")
}
