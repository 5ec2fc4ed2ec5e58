//! Telling subscribers of changes, whatever is delivered and over whichever transport.
//!
//! A change never queues a message. The subject's [`Feed`] marks each [`Subscription`] stale, and a transport asks its
//! [`Outbox`] for the next push when it can write. The push is rendered only then, so it holds the newest view.

mod feed;
mod name_watch;
mod outbox;
mod pacer;
mod round;
mod subscription;

pub use feed::Feed;
pub use name_watch::{NameNotice, NamePattern, NameWatch, NameWatchers};
pub use outbox::{Outbox, PushId, Rendered, RetryPolicy, Revision};
pub use round::Occasion;
pub use subscription::{Interest, Subscription, SubscriptionId};

#[cfg(test)]
mod tests;
