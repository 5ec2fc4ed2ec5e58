use std::collections::BTreeSet;

use rollcall_store::{Key, Outcome, Record, Transaction};

use super::*;
use crate::tables::{ApiToken, Role, Roles, SigningKey, StoredPassword, User, digest_of};
use crate::{ADMIN_ROLE, AccountError, Action, NewApiToken, Permission, Privilege, Resource};

fn permission(resource: &str) -> Permission {
    Permission { resource: resource.into(), privilege: Privilege::Read }
}

fn token(name: &str, roles: usize, secret: Option<&str>) -> NewApiToken {
    let roles = (0..roles).map(|role| role.to_string()).collect();
    NewApiToken { name: name.into(), roles, lifetime: None, secret: secret.map(Into::into) }
}

/// Writes rows named `0`, `1` and so on.
async fn fill<R: Record>(stage: &Stage, count: usize, row: impl Fn(&str) -> R) {
    let names = (0..count).map(|number| number.to_string());
    let writes = names.fold(Transaction::new(), |writes, name| writes.save(&Key::of([&name]), &row(&name)));
    assert_ne!(stage.store.commit(writes).await.unwrap(), Outcome::Conflict);
}

#[tokio::test]
async fn two_nodes_cannot_remove_the_last_administrator_between_them() {
    let ((stage, first), operator) = (Stage::established().await, operator());
    let second = stage.gate();
    first.accounts().create_user(&operator, "ann", "p").await.unwrap();
    first.accounts().bind_role(&operator, ADMIN_ROLE, "ann").await.unwrap();
    let outcomes = tokio::join!(
        first.accounts().unbind_role(&operator, ADMIN_ROLE, "admin"),
        second.accounts().unbind_role(&operator, ADMIN_ROLE, "ann"),
    );
    assert!(matches!(outcomes, (Ok(()), Err(AccountError::LastAdmin))), "{outcomes:?}");
    assert!(matches!(first.accounts().delete_role(&operator, ADMIN_ROLE).await, Err(AccountError::LastAdmin)));
}

#[tokio::test]
async fn a_deleted_role_leaves_nothing_for_a_later_one_of_its_name() {
    let ((_, gate), operator) = (Stage::established().await, operator());
    let accounts = gate.accounts();
    let secret = accounts.create_api_token(&operator, token("t", 1, None)).await.unwrap();
    let caller = bearer(&gate, secret.expose()).await.unwrap();
    accounts.grant(&operator, "0", permission("*")).await.unwrap();
    assert!(caller.may(Action::Read, Resource::Topic("t")) && !caller.may(Action::Register, Resource::Topic("t")));
    accounts.delete_role(&operator, "0").await.unwrap();
    accounts.bind_role(&operator, "0", "admin").await.unwrap();
    assert_eq!(accounts.permissions(&operator).unwrap(), []);
    accounts.grant(&operator, "0", permission("*")).await.unwrap();
    assert!(!caller.may(Action::Read, Resource::Topic("t")));
}

#[tokio::test]
async fn names_passwords_and_secrets_are_limited() {
    let ((_, gate), operator) = (Stage::established().await, operator());
    let user = async |name: &str, password: &str| gate.accounts().create_user(&operator, name, password).await.is_ok();
    assert!(user(&"é".repeat(128), &"p".repeat(1024)).await);
    assert!(!user(&"é".repeat(129), "p").await && !user("a", &"p".repeat(1025)).await && !user("a", " ").await);
    assert!(!user("token:ci", "p").await && !user("a\nb", "p").await && !user("admin ", "p").await);
    for (length, is_taken) in [(15, false), (16, true), (512, true), (513, false)] {
        let new = token(&length.to_string(), 1, Some(&"s".repeat(length)));
        assert_eq!(gate.accounts().create_api_token(&operator, new).await.is_ok(), is_taken);
    }
    assert!(gate.accounts().create_api_token(&operator, token("twin", 1, Some(&"s".repeat(16)))).await.is_err());
}

#[tokio::test]
async fn the_numbers_of_users_tokens_roles_and_permissions_are_limited() {
    let ((stage, gate), operator) = (Stage::established().await, operator());
    let accounts = gate.accounts();
    let is_full = |outcome: Result<(), AccountError>| matches!(outcome, Err(AccountError::TooMany(..)));
    let permissions =
        |count| Role { permissions: BTreeSet::from_iter((0..count).map(|n| permission(&format!("{n}:*:*")))) };
    fill(&stage, 9999, |name| permissions(if name == "0" { 999 } else { 1 })).await;
    let password = StoredPassword { hash: String::new(), stamp: 0 };
    let roles = |name: &str| if name == "0" { (0..99).map(|role| role.to_string()).collect() } else { Roles::new() };
    fill(&stage, 9998, |name| User { password: password.clone(), roles: roles(name) }).await;
    let stored = |name: &str| ApiToken {
        digest: digest_of(name),
        roles: Roles::new(),
        created_epoch_ms: 0,
        expires_epoch_ms: None,
    };
    fill(&stage, 9999, stored).await;

    assert!(is_full(accounts.create_api_token(&operator, token("roles", 101, None)).await.map(drop)));
    for (name, expected) in [("at", false), ("past", true)] {
        accounts.bind_role(&operator, name, "1").await.unwrap();
        let outcomes = [
            accounts.create_user(&operator, name, "p").await,
            accounts.create_api_token(&operator, token(name, 100, None)).await.map(drop),
            accounts.bind_role(&operator, name, "0").await,
            accounts.grant(&operator, "0", permission(&format!("{name}:*:*"))).await,
            accounts.grant(&operator, name, permission("*")).await,
        ];
        assert!(expected || outcomes.iter().all(Result::is_ok), "{outcomes:?}");
        assert_eq!(outcomes.map(is_full), [expected; 5]);
    }
}

/// These bytes are what the first release stores, so they must never need changing.
#[test]
fn rows_of_format_1_are_read() {
    let user = User::decode(b"\x01\x01h\x07\x01\x03dev").unwrap();
    assert_eq!((&*user.password.hash, user.password.stamp, user.roles), ("h", 7, Roles::from(["dev".into()])));
    let role = Role::decode(b"\x01\x03\x01a\x00\x01b\x01\x01c\x02").unwrap();
    let permissions =
        role.permissions.iter().map(|permission| format!("{} {}", permission.resource, permission.privilege));
    assert!(permissions.eq(["a r", "b w", "c rw"]));
    let token = ApiToken::decode(&[&[1][..], &[9; 32], b"\x01\x03dev\x05\x01\x06"].concat()).unwrap();
    assert_eq!(
        (token.digest, token.roles.len(), token.created_epoch_ms, token.expires_epoch_ms),
        ([9; 32], 1, 5, Some(6))
    );
    assert_eq!(SigningKey::decode(&[1; 33]).unwrap().0, [1; 32]);
}
