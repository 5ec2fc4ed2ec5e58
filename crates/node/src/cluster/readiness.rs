use crate::Node;

/// Why a load balancer should send a node no clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotReady {
    #[error("the server is stopping")]
    Stopping,
    /// Of a member only, whose copy would fall further and further behind the others'.
    #[error("the server's disk has failed")]
    DiskFailed,
}

impl Node {
    /// The ports answer only once the state is loaded, so nothing here is about starting.
    pub fn readiness(&self) -> Result<(), NotReady> {
        if self.is_stopping() {
            Err(NotReady::Stopping)
        } else if self.store().is_clustered() && !self.store().is_healthy() {
            Err(NotReady::DiskFailed)
        } else {
            Ok(())
        }
    }
}
