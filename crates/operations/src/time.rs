use std::time::{Duration, SystemTime};

/// The end of the year 9999.
const LATEST_EPOCH_MS: u64 = 253_402_300_799_999;

/// The time that a field in epoch ms stands for, or the last one that RFC 3339 can write.
pub fn time_of(epoch_ms: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(epoch_ms.min(LATEST_EPOCH_MS))
}
