use rustix::process::Signal;
use serde_json::json;

use crate::access::{PASSWORD, guarded, try_login};
use crate::naming::instance;
use crate::nsq::wire::Wire;
use crate::support::{Server, eventually};

#[tokio::test]
async fn it_tells_who_did_what_and_how_long_the_push_took() {
    let server = Server::start(&[]).await;
    let (cli, subscriber) = (server.cli(), server.subscriber("orders").await);
    let pushes = async |count| {
        let told = async || cli.must("why orders").await;
        eventually(told, |told| told.matches("1 acknowledged, 0 failed").count() >= count).await
    };
    let provider = server.provider("orders", instance(80)).await;
    subscriber.told("orders", &[80]).await;
    pushes(1).await;
    let _other = server.provider("orders", instance(8080)).await;
    subscriber.told("orders", &[80, 8080]).await;
    server.nacos().about("PUT", "instance", "orders", 80, &[("enabled", "false")]).await;
    drop(provider);

    let told = eventually(async || cli.must("why orders 127.0.0.1:80").await, |told| told.contains("removed")).await;
    let story = [
        "127.0.0.1:80 registered",
        "(Nacos-Java-Client:v2.5.1)",
        "pushed in",
        "with: offline",
        "a caller at 127.0.0.1",
        "removed: the connection closed",
    ];
    let rest = story.iter().try_fold(&*told, |rest, words| rest.split_once(words).map(|(_, rest)| rest));
    assert!(rest.is_some() && !told.contains("8080") && !told.contains("subscribed"), "{told}");
    assert_eq!(cli.column("why orders --limit 1", "/event").await.as_array().unwrap().len(), 1);
    cli.fails("why nothing", 4, "nothing about nothing").await;
}

#[tokio::test]
async fn it_survives_a_stop_and_a_crash_and_covers_topics() {
    let mut server = Server::start(&[]).await;
    let mut nsqd = Wire::nsqd(&server, "a", 4150, &["clicks"]).await;
    nsqd.must("UNREGISTER clicks").await;
    server.cli().feed("config put app.yaml", "a: 1").await;
    server.restart(Signal::TERM).await;
    let story = server.cli().column("why clicks 127.0.0.1:4150", "/event").await;
    assert_eq!(story, json!(["registered", "removed"]));

    server.nacos().register("orders", 1, &[]).await;
    let saved = async || {
        let files = std::fs::read_dir(server.launch.data_dir().join("journal")).unwrap();
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect::<String>()
    };
    eventually(saved, |saved| saved.contains("orders")).await;
    server.restart(Signal::KILL).await;
    let cli = server.cli();
    assert_eq!(cli.column("why clicks 127.0.0.1:4150", "/event").await, story);
    assert_eq!(cli.column("why orders", "/event").await[0], "registered");
    assert_eq!(cli.column("audit APP.yaml", "/subject/data_id").await, json!(["app.yaml"]));
    assert!(cli.must("why app.yaml --config").await.contains("published the content"));
}

#[tokio::test]
async fn a_users_refused_logins_are_told_after_a_restart() {
    let mut server = guarded(&[]).start().await;
    assert_eq!(try_login(&server.nacos(), "admin", "wrong").await.status, 403);
    server.restart(Signal::TERM).await;
    let story = server.cli().with("ROLLCALL_PASSWORD", PASSWORD).column("why --account admin", "/what").await;
    assert_eq!(story, json!(["made the first administrator", "was refused a login: the password is wrong"]));
}
