use serde_json::json;

use crate::support::Server;

#[tokio::test]
async fn a_config_comes_back_byte_for_byte_and_a_stale_publish_changes_nothing() {
    let server = Server::start(&[]).await;
    let (cli, content) = (server.cli(), "名: \"a\"\r\n\r\nb: 2");
    assert_eq!(cli.feed("config put app.yml -g g", format!("\u{feff}{content}")).await.code, 0);
    assert_eq!(cli.must("config get app.yml -g g").await, content);
    assert_eq!(server.nacos().ask("GET", "/v1/cs/configs?dataId=app.yml&group=g", &[]).await.text(), content);

    let md5 = cli.json("config get app.yml -g g").await["md5"].take();
    let replace = format!("config put app.yml -g g --if-md5 {}", md5.as_str().unwrap());
    assert_eq!((cli.feed(&replace, "first").await.code, cli.feed(&replace, "second").await.code), (0, 7));
    assert_eq!(cli.must("config get app.yml -g g").await, "first");
    assert_eq!(cli.column("config list", "/format").await, json!(["yaml"]));

    for (line, input, words) in [
        ("config put a", vec![0xff], "not UTF-8"),
        ("config put a", vec![], "blank"),
        ("config put a", vec![b'x'; (10 << 20) + 1], "over the limit"),
        ("config put a --format ini", vec![b'x'], "the format is one of"),
    ] {
        let said = cli.feed(line, input).await;
        assert!(said.code == 2 && said.err.contains(words), "{said:?}");
    }
    cli.fails("config put a absent.txt", 1, "cannot read absent.txt").await;
    cli.must("config delete app.yml -g g").await;
    cli.fails("config get app.yml -g g", 4, "does not exist").await;
}
