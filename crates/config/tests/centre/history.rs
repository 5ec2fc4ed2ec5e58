use std::time::Duration;

use rollcall_config::{Audience, ConfigError, Details, Format, MAX_HISTORY_ENTRIES, Publication};

use rollcall_node::naming::Page;

use crate::{Fixture, key};

async fn numbers(it: &Fixture, data_id: &str) -> Vec<u64> {
    let (count, changes) = it.centre.history(&it.caller, &key(data_id), Page::ALL).await.unwrap();
    assert_eq!(count, changes.len());
    changes.iter().map(|change| change.number).collect()
}

#[tokio::test]
async fn a_rollback_restores_what_was_there_before_each_kind_of_change() {
    let it = Fixture::new().await;
    it.publish("app", "one").await;
    let details = Details { description: Some("added later".into()), ..Details::default() };
    let second = Publication { format: Format::Yaml, details, ..Publication::of("two") };
    it.centre.publish((&it.caller).into(), &key("app"), second).await.unwrap();
    it.remove(Audience::Main, "app").await;

    let after_undoing = async |number| {
        it.centre.roll_back((&it.caller).into(), &key("app"), number).await?;
        let main = it.centre.version(&it.caller, &key("app"), &Audience::Main)?;
        Ok(main.map(|main| {
            (main.version().content.to_string(), main.config.format, main.config.details.description.is_some())
        }))
    };
    assert_eq!(after_undoing(3).await, Ok(Some(("two".into(), Format::Yaml, true))));
    assert_eq!(after_undoing(2).await, Ok(Some(("one".into(), Format::Text, false))));
    assert_eq!(after_undoing(1).await, Ok(None));
    assert_eq!(after_undoing(7).await, Err(ConfigError::NoSuchChange(7)));
    assert_eq!(numbers(&it, "app").await, [6, 5, 4, 3, 2, 1]);
}

#[tokio::test]
async fn only_the_newest_entries_of_a_config_are_kept() {
    let it = Fixture::new().await;
    for number in 0..MAX_HISTORY_ENTRIES + 5 {
        it.publish("app", &number.to_string()).await;
    }
    assert_eq!(numbers(&it, "app").await, Vec::from_iter((6..=MAX_HISTORY_ENTRIES + 5).rev()));
}

#[tokio::test(start_paused = true)]
async fn old_entries_expire_and_current_content_stays() {
    let it = Fixture::start(&["--config-history-retention", "100s"]).await;
    for number in 0..300 {
        it.publish(["busy", "gone", "idle"][number % 3], "old").await;
    }
    it.remove(Audience::Main, "gone").await;
    tokio::time::sleep(Duration::from_secs(90)).await;
    it.publish("busy", "young").await;
    assert_eq!(numbers(&it, "busy").await.len(), 101);

    tokio::time::sleep(Duration::from_secs(80)).await;
    assert_eq!(
        [numbers(&it, "busy").await, numbers(&it, "gone").await, numbers(&it, "idle").await],
        [vec![101], vec![], vec![]]
    );
    assert_eq!(it.content("idle").unwrap(), "old");
}
