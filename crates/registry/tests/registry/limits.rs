use std::sync::Arc;
use std::time::Duration;

use rollcall_registry::delivery::{Interest, Outbox, RetryPolicy};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::{ClientError, MAX_SUBJECTS_PER_CLIENT};

use crate::rig::{Rig, service};

#[test]
fn the_subscriptions_of_one_client_are_limited() {
    let mut rig = Rig::new();
    let client = rig.connect();
    let policy = RetryPolicy { ack_timeout: Duration::MAX, pause: Duration::ZERO, attempts: 1 };
    let mut outbox = Outbox::new(policy, Arc::default());
    let mut subscribe = |number: usize| {
        let (subject, (filter, app)) = (service(&number.to_string()).full().clone(), Default::default());
        let interest = Interest {
            subscriber: client.profile().clone(),
            kind: SubjectKind::Service,
            subject: subject.clone(),
            filter,
            app,
        };
        let subscription = outbox.add(interest, ());
        rig.registry.edit(&subject, rig.now, |edit| edit.subscribe(&client, &subscription))
    };
    assert_eq!((0..MAX_SUBJECTS_PER_CLIENT).try_for_each(&mut subscribe), Ok(()));
    assert_eq!([MAX_SUBJECTS_PER_CLIENT, 0].map(subscribe), [Err(ClientError::TooManySubjects), Ok(())]);
}
