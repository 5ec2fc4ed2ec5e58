use std::fmt;

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;

/// Lets operators change how much is logged while the server runs.
pub struct LogLevel {
    current: Mutex<LevelFilter>,
    apply: Box<dyn Fn(LevelFilter) + Send + Sync>,
}

impl LogLevel {
    pub fn new(current: LevelFilter, apply: impl Fn(LevelFilter) + Send + Sync + 'static) -> Self {
        Self { current: Mutex::new(current), apply: Box::new(apply) }
    }

    pub fn get(&self) -> LevelFilter {
        *self.current.lock()
    }

    pub fn set(&self, level: LevelFilter) {
        let mut current = self.current.lock();
        (self.apply)(level);
        *current = level;
    }
}

impl fmt::Debug for LogLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
