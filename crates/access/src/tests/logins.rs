use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::FutureExt;
use futures_util::future::join_all;
use tempfile::TempDir;

use super::*;
use crate::{Action, NewApiToken, PasswordFile, Resource};

#[tokio::test]
async fn of_nodes_that_race_at_the_first_start_only_the_winner_keeps_a_password() {
    let stage = Stage::new().await;
    let nodes = [(); 3].map(|()| (stage.gate(), TempDir::new().unwrap()));
    assert_eq!(nodes[0].0.log_in(PEER, "admin", "").await.unwrap_err(), Denied::NoAccountsYet);
    let settle = async |(gate, directory): &(Gate, TempDir)| {
        gate.accounts().settle_admin(None, Some(&PasswordFile::within(directory.path()))).await.unwrap();
    };
    join_all(nodes.iter().map(settle)).await;
    let files: Vec<_> = nodes.iter().flat_map(|(_, directory)| fs::read_dir(directory).unwrap().flatten()).collect();
    assert_eq!(Vec::from_iter(files.iter().map(fs::DirEntry::file_name)), ["admin-password"]);
    let password = fs::read_to_string(files[0].path()).unwrap();
    let token = nodes[0].0.log_in(PEER, "admin", password.trim()).await.unwrap().token;
    assert!(bearer(&nodes[2].0, token.expose()).await.is_ok());
}

#[tokio::test]
async fn a_crash_after_the_first_commit_does_not_lose_the_password() {
    let ((_, gate), directory) = (Stage::established().await, TempDir::new().unwrap());
    fs::write(directory.path().join("admin-password.proposed"), "right\n").unwrap();
    let file = PasswordFile::within(directory.path());
    gate.accounts().settle_admin(None, Some(&file)).await.unwrap();
    assert_eq!(fs::read_to_string(file.path()).unwrap(), "right\n");
}

#[tokio::test]
async fn logins_need_no_store_and_a_right_password_is_hashed_once() {
    let (stage, gate) = Stage::established().await;
    stage.store.shutdown().await;
    let logins = join_all((0..500).map(|_| gate.log_in(PEER, "admin", "right"))).await;
    assert!(logins.iter().all(|login| login.as_ref().is_ok_and(|login| login.is_admin)));
    let again = gate.admit(Entry::Guarded, PEER, || Credentials::Password { user: "admin", password: "right" });
    assert!(again.now_or_never().expect("it should not wait for a hash").is_ok());
}

#[tokio::test]
async fn a_guesser_cannot_tell_the_right_password_by_its_being_let_through() {
    let (stage, gate) = Stage::established().await;
    gate.log_in(PEER, "admin", "right").await.unwrap();
    for guess in 0..20 {
        gate.log_in(PEER, "admin", &guess.to_string()).now_or_never();
    }
    assert_eq!(gate.log_in(PEER, "admin", "right").await.unwrap_err(), Denied::Throttled);
    assert!(gate.log_in(([10, 0, 0, 8], 1).into(), "admin", "right").await.is_ok());
    stage.epoch_ms.fetch_add(3000, SeqCst);
    assert!(gate.log_in(PEER, "admin", "right").await.is_ok());
}

#[tokio::test]
async fn tokens_expire_but_what_they_began_goes_on() {
    let (stage, gate) = Stage::established().await;
    let new =
        NewApiToken { name: "t".into(), roles: vec![crate::ADMIN_ROLE.into()], lifetime: Some(LIFETIME), secret: None };
    let tokens = [
        gate.log_in(PEER, "admin", "right").await.unwrap().token,
        gate.accounts().create_api_token(&operator(), new).await.unwrap(),
    ];
    stage.epoch_ms.fetch_add(59_999, SeqCst);
    let callers = join_all(tokens.iter().map(|token| bearer(&gate, token.expose()))).await;
    stage.epoch_ms.fetch_add(1, SeqCst);
    for (token, caller) in tokens.iter().zip(callers) {
        assert_eq!(bearer(&gate, token.expose()).await.unwrap_err(), Denied::ExpiredToken);
        assert!(caller.unwrap().may(Action::Read, Resource::Topic("t")));
    }
}

#[tokio::test]
async fn a_token_cannot_be_forged_nor_outlive_its_user() {
    let (_, gate) = Stage::established().await;
    let (accounts, operator) = (gate.accounts(), operator());
    accounts.create_user(&operator, "ann", "secret").await.unwrap();
    let token = gate.log_in(PEER, "ann", "secret").await.unwrap().token;
    let [header, claims, signature] = Vec::from_iter(token.expose().split('.')).try_into().unwrap();
    let unsigned = URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#);
    let longer = String::from_utf8(URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap().replace(r#""exp":"#, r#""exp":9"#);
    let longer = URL_SAFE_NO_PAD.encode(longer);
    for forged in
        [format!("{unsigned}.{claims}."), format!("{header}.{claims}."), format!("{header}.{longer}.{signature}")]
    {
        assert_eq!(bearer(&gate, &forged).await.unwrap_err(), Denied::InvalidToken);
    }

    accounts.set_password(&operator, "ann", "secret").await.unwrap();
    let caller = bearer(&gate, token.expose()).await.expect("the same password again ends nothing");
    accounts.delete_user(&operator, "ann").await.unwrap();
    accounts.create_user(&operator, "ann", "secret").await.unwrap();
    assert_eq!(bearer(&gate, token.expose()).await.unwrap_err(), Denied::InvalidToken);
    assert!(accounts.set_password(&caller, "ann", "mine now").await.is_err());
}

#[tokio::test]
async fn a_logout_ends_that_login_alone_on_every_node() {
    let (stage, gate) = Stage::established().await;
    let other_node = stage.gate();
    let log_in = async || gate.log_in(PEER, "admin", "right").await.unwrap().token;
    let (ended, kept) = (log_in().await, log_in().await);
    bearer(&other_node, ended.expose()).await.unwrap();

    gate.log_out(ended.expose()).await.unwrap();
    for node in [&gate, &other_node, &stage.gate()] {
        assert_eq!(bearer(node, ended.expose()).await.unwrap_err(), Denied::InvalidToken);
        bearer(node, kept.expose()).await.unwrap();
        bearer(node, log_in().await.expose()).await.unwrap();
    }

    let revision = stage.store.revision();
    for token in [ended.expose(), "made up"] {
        gate.log_out(token).await.unwrap();
    }
    assert_eq!(stage.store.revision(), revision);
}
