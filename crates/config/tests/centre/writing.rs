use rollcall_config::{
    Audience, ConfigError, ConfigKey, Details, ImportReport, Invalid, MAX_CONTENT_BYTES, MAX_VARIANTS, Policy,
    Publication, Reader, Search,
};
use rollcall_registry::journal::SubjectKind;
use tokio::task::JoinSet;

use rollcall_node::naming::Page;

use crate::{Fixture, key, stranger};

#[tokio::test]
async fn the_beta_outranks_a_tag_and_each_goes_alone() {
    let it = Fixture::new().await;
    it.publish("app", "main").await;
    it.publish_for(Audience::Tagged("blue".into()), "app", "tagged").await;
    it.publish_for(Audience::Beta("10.0.0.9".into()), "app", "replaced").await;
    it.publish_for(Audience::Beta("10.0.0.1, 10.0.0.2".into()), "app", "beta").await;
    let readers = [("10.0.0.2", "blue"), ("10.0.0.9", "blue"), ("10.0.0.", "green")];
    let read = || readers.map(|(ip, tag)| it.content_for(Reader { ip, tag }, "app").unwrap_or_default());
    assert_eq!(read(), ["beta", "tagged", "main"]);
    it.remove(Audience::BETA, "app").await;
    assert_eq!(read(), ["tagged", "tagged", "main"]);
    it.remove(Audience::Main, "app").await;
    assert_eq!(read(), ["tagged", "tagged", ""]);
    assert!(it.centre.counts(&it.caller).is_empty());
}

#[tokio::test]
async fn a_publish_keeps_the_details_that_it_omits_and_clears_the_empty_ones() {
    let it = Fixture::new().await;
    let (app, description, tags) = (Some("shop".into()), Some("first".into()), Some("a,b".into()));
    let first = Details { app: app.clone(), description, tags, ..Details::default() };
    let second = Details { description: Some("second".into()), tags: Some("".into()), ..Details::default() };
    for details in [first, second] {
        let publication = Publication { details, ..Publication::of("x") };
        it.centre.publish((&it.caller).into(), &key("app"), publication).await.unwrap();
    }
    let kept = it.centre.version(&it.caller, &key("app"), &Audience::Main).unwrap().unwrap();
    assert_eq!(kept.config.details, Details { app, description: Some("second".into()), ..Details::default() });
}

#[tokio::test]
async fn limits_are_exact() {
    let it = Fixture::new().await;
    let refusal = async |publication| it.centre.publish((&it.caller).into(), &key("app"), publication).await.err();
    assert_eq!(refusal(Publication::of("x".repeat(MAX_CONTENT_BYTES))).await, None);
    let too_long = Invalid::TooLong { what: "content", limit: MAX_CONTENT_BYTES, unit: "bytes" };
    assert_eq!(refusal(Publication::of("x".repeat(MAX_CONTENT_BYTES + 1))).await, Some(too_long.into()));
    it.publish("app", "small again").await;

    let tagged =
        |tag: usize| Publication { audience: Audience::Tagged(tag.to_string().into()), ..Publication::of("x") };
    for tag in (0..MAX_VARIANTS).chain([0]) {
        assert_eq!(refusal(tagged(tag)).await, None);
    }
    assert_eq!(refusal(tagged(MAX_VARIANTS)).await, Some(Invalid::TooManyVariants.into()));
    let header = Publication { encrypted_data_key: Some("a\r\nSet-Cookie: b".into()), ..Publication::of("x") };
    assert_eq!(refusal(header).await, Some(Invalid::DataKey.into()));
    assert_eq!(ConfigKey::new("", "..", "app"), Err(Invalid::Dots));
}

#[tokio::test]
async fn publishes_that_wait_for_one_config_share_a_commit() {
    let it = Fixture::new().await;
    let mut writers = JoinSet::new();
    for number in 0..64 {
        let (centre, caller) = (it.centre.clone(), it.caller.clone());
        writers.spawn(async move {
            centre.publish((&caller).into(), &key("app"), Publication::of(number.to_string())).await
        });
    }
    assert!(writers.join_all().await.iter().all(Result::is_ok));
    assert_eq!(it.centre.history(&it.caller, &key("app"), Page::ALL).await.unwrap().0, 64);
    assert_eq!(it.node.journal().about(SubjectKind::Config, key("app").full()).len(), 64);
    let next = it.node.store().commit(rollcall_store::Transaction::new()).await.unwrap();
    assert!(matches!(next, rollcall_store::Outcome::Committed(revision) if revision <= 4), "{next:?}");
}

#[tokio::test]
async fn an_import_that_races_with_a_publish_looks_again() {
    let it = Fixture::new().await;
    let entries = |content: &str| ["a", "b"].map(|name| (key(name), Publication::of(content))).to_vec();
    let import = |content| it.centre.import((&it.caller).into(), entries(content), Policy::Skip);
    let (first, second) = tokio::join!(import("first"), import("second"));
    assert_eq!(first.unwrap(), ImportReport { imported: 2, ..ImportReport::default() });
    assert_eq!(second.unwrap(), ImportReport { skipped: vec![key("a"), key("b")], ..ImportReport::default() });
    assert_eq!(it.content("b").unwrap(), "first");
}

#[tokio::test]
async fn abort_imports_up_to_the_first_conflict() {
    let it = Fixture::new().await;
    it.publish("b", "kept").await;
    let entries = ["a", "b", "c"].map(|name| (key(name), Publication::of("imported"))).to_vec();
    let report = it.centre.import((&it.caller).into(), entries, Policy::Abort).await.unwrap();
    assert_eq!(report, ImportReport { imported: 1, skipped: vec![key("c")], conflict: Some(key("b")) });
    assert_eq!(["a", "b", "c"].map(|name| it.content(name).unwrap_or_default()), ["imported", "kept", ""]);
}

#[tokio::test]
async fn a_caller_without_rights_can_do_and_see_nothing() {
    let (it, stranger, key) = (Fixture::new().await, stranger(), key("app"));
    it.publish("app", "secret").await;
    let id = it.centre.version(&it.caller, &key, &Audience::Main).unwrap().unwrap().config.id;
    let (centre, author) = (&it.centre, (&stranger).into());
    let refusals = [
        centre.read(&stranger, &key, Reader::default()).err(),
        centre.version(&stranger, &key, &Audience::Main).err(),
        centre.history(&stranger, &key, Page::ALL).await.err(),
        centre.change(&stranger, &key, 1).err(),
        centre.previous(&stranger, &key).err(),
        centre.listeners_of(&stranger, &key).err(),
        centre.publish(author, &key, Publication::of("x")).await.err(),
        centre.remove(author, &key, Audience::Main).await.err(),
        centre.remove_by_ids(author, &[id]).await.err(),
        centre.roll_back(author, &key, 1).await.err(),
        centre.import(author, vec![(key.clone(), Publication::of("x"))], Policy::Overwrite).await.err(),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Some(ConfigError::Denied(_)))), "{refusals:?}");
    let seen = |caller| {
        [
            centre.search(caller, &Search::default()).unwrap().len(),
            centre.with_ids(caller, &[id]).len(),
            centre.counts(caller).into_values().sum(),
        ]
    };
    assert_eq!((seen(&stranger), seen(&it.caller)), ([0; 3], [1; 3]));
}

#[tokio::test]
async fn an_import_is_limited_before_anything_is_hashed_or_copied() {
    let (it, large) = (Fixture::new().await, Publication::of("x".repeat(8 << 20)));
    // The first entry is blank, so that one which is within the limit is refused at once too.
    let refusal = async |first: &str| {
        let entries = [Publication::of(first)].into_iter().chain(vec![large.clone(); 8]);
        let entries = entries.enumerate().map(|(number, entry)| (key(&number.to_string()), entry)).collect();
        it.centre.import((&it.caller).into(), entries, Policy::Skip).await.unwrap_err()
    };
    assert!(matches!(refusal("").await, ConfigError::InvalidEntry { .. }));
    assert!(matches!(refusal(" ").await, ConfigError::Invalid(Invalid::TooLong { .. })));
}

#[tokio::test]
async fn the_text_of_a_search_is_limited() {
    let it = Fixture::new().await;
    it.publish("app", "x").await;
    let found = |stars| {
        let search = Search { data_id: &"*".repeat(stars), wildcards: true, ..Search::default() };
        it.centre.search(&it.caller, &search).ok().map(|found| found.len())
    };
    assert_eq!([1024, 1025].map(found), [Some(1), None]);
}
