//! The console of one node among three.

use super::{ALL, Cluster};
use crate::access::{PASSWORD, guarded};
use crate::console::{console, script, session};
use crate::support::eventually;

/// How often the page has each of these as the whole text of an element.
fn counts<const N: usize>(page: &str, texts: [&str; N]) -> [usize; N] {
    texts.map(|text| page.matches(&format!(">{text}<")).count())
}

#[tokio::test]
async fn the_cluster_page_shows_roles_a_lost_member_and_a_lost_majority() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].await_members(3).await;
    let [leader, watcher, other] = cluster.roles().await;
    let web = console(&cluster[watcher]);
    let page = async || web.ask("GET", "/cluster", &[]).await.ok().text().to_owned();

    let whole = eventually(page, |page| counts(page, ["Leader", "Follower", "Up"]) == [1, 2, 3]).await;
    assert!(ALL.iter().all(|&node| whole.contains(&cluster.subnet.at(node, 7848).to_string())), "{whole}");
    assert!(!whole.contains("No majority") && !whole.contains("standalone"), "{whole}");

    cluster.kill(other).await;
    let short = eventually(page, |page| counts(page, ["Leader", "Up", "Unreachable"]) == [1, 2, 1]).await;
    assert!(!short.contains("No majority"), "{short}");

    cluster.kill(leader).await;
    eventually(page, |page| counts(page, ["Up", "Unreachable"]) == [1, 2] && page.contains("No majority")).await;
}

#[tokio::test]
async fn a_logout_holds_on_every_node_and_without_a_majority_still_drops_the_cookie() {
    let mut cluster = Cluster::of(ALL.map(|_| guarded(&[]))).await;
    for node in &cluster.nodes {
        let cli = node.cli().with("ROLLCALL_PASSWORD", PASSWORD);
        eventually(async || cli.run("cluster status").await, |said| said.code == 0).await;
    }
    let (first, second) = (session(&cluster[0]).await, session(&cluster[0]).await);
    let elsewhere = console(&cluster[1]).header("cookie", &first);
    elsewhere.ask("GET", "/users", &[]).await.ok();
    script(&cluster[0]).header("cookie", &first).submit("POST", "/logout", &[]).await.ok();
    eventually(async || elsewhere.ask("GET", "/users", &[]).await.status, |status| *status == 303).await;

    cluster.kill(1).await;
    cluster.kill(2).await;
    let reply = script(&cluster[0]).header("cookie", &second).submit("POST", "/logout", &[]).await.ok();
    assert!(reply.headers["set-cookie"].as_bytes().starts_with(b"rollcall_session=; Max-Age=0"));
    assert!(reply.json()["notice"].as_str().unwrap().contains("until it runs out"));
}
