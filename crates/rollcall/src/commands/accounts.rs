use std::io::{self, IsTerminal};
use std::time::Duration;

use http::Method;
use rollcall_node::parse_period;
use rollcall_operations::{ApiToken, Grant, IssuedToken, NewToken, NewUser, User};

use super::Outcome;
use super::report::time;
use crate::client::{Client, ClientError};

#[derive(Debug, clap::Args)]
pub(crate) struct UserCommand {
    #[command(subcommand)]
    verb: UserVerb,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum UserVerb {
    /// List the users and their roles
    List,
    /// Create a user. The password is asked for, or read from the standard input
    Add {
        name: String,

        /// May be repeated. ROLE_ADMIN allows everything
        #[arg(long)]
        role: Vec<String>,
    },
    /// Set a user's password, which is asked for or read from the standard input. It ends the user's logins
    Password { name: String },
    /// Give a user a role
    Bind { name: String, role: String },
    /// Take a role from a user
    Unbind { name: String, role: String },
    /// Delete a user
    Delete { name: String },
}

#[derive(Debug, clap::Args)]
pub(crate) struct RoleCommand {
    #[command(subcommand)]
    verb: RoleVerb,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum RoleVerb {
    /// List the roles' permissions
    List,
    /// Give a permission to a role that a user or a token has
    Grant(Permission),
    /// Take a permission from a role
    Withdraw(Permission),
}

#[derive(Debug, clap::Args)]
struct Permission {
    role: String,

    #[arg(value_parser = ["r", "w", "rw"])]
    action: String,

    /// NAMESPACE:GROUP: and then *, naming/NAME or config/NAME; or nsq:*:topic/NAME. A * stands for any text
    resource: String,
}

#[derive(Debug, clap::Args)]
pub(crate) struct TokenCommand {
    #[command(subcommand)]
    verb: TokenVerb,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum TokenVerb {
    /// List the API tokens
    List,
    /// Create an API token and print it. It cannot be read again
    Create {
        name: String,

        /// May be repeated. ROLE_ADMIN allows everything
        #[arg(long, required = true)]
        role: Vec<String>,

        /// [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = parse_period)]
        lifetime: Option<Duration>,
    },
    /// Revoke an API token
    Revoke { name: String },
}

/// Not from an argument, which every user of the machine can see.
fn with_password(name: &str) -> Result<NewUser, ClientError> {
    let password = match io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("The new password of {name}: ")),
        false => io::stdin().lines().next().unwrap_or(Ok(String::new())),
    };
    let password = password.map_err(|error| ClientError::Local("read the password".into(), error))?;
    Ok(NewUser { name: name.into(), password: password.trim_start_matches('\u{feff}').into() })
}

impl UserCommand {
    pub(super) async fn run(self) -> Outcome {
        let client = &self.client;
        let bind =
            async |method, name, role| client.call::<()>(method, "/user/role", &[("name", name), ("role", role)]).await;
        Ok(client.confirm(match &self.verb {
            UserVerb::List => {
                let row = |user: &User| [user.name.clone(), user.roles.join(",")];
                return Ok(client.tabulate(&client.list("/users", &[], usize::MAX).await?, ["USER", "ROLES"], row));
            }
            UserVerb::Add { name, role } => {
                client.send::<()>(Method::POST, "/users", &[], &with_password(name)?).await?;
                for role in role {
                    bind(Method::PUT, name, role).await?;
                }
                format!("Created {name}.")
            }
            UserVerb::Password { name } => {
                client.send::<()>(Method::PUT, "/user/password", &[], &with_password(name)?).await?;
                format!("{name} has the new password.")
            }
            UserVerb::Bind { name, role } => {
                bind(Method::PUT, name, role).await.map(|()| format!("{name} has {role}."))?
            }
            UserVerb::Unbind { name, role } => {
                bind(Method::DELETE, name, role).await.map(|()| format!("{name} does not have {role}."))?
            }
            UserVerb::Delete { name } => {
                client.call(Method::DELETE, "/user", &[("name", name)]).await.map(|()| format!("{name} is gone."))?
            }
        }))
    }
}

impl RoleCommand {
    pub(super) async fn run(self) -> Outcome {
        let client = &self.client;
        let (method, has, Permission { role, action, resource }) = match &self.verb {
            RoleVerb::Grant(permission) => (Method::PUT, "has", permission),
            RoleVerb::Withdraw(permission) => (Method::DELETE, "does not have", permission),
            RoleVerb::List => {
                let row = |it: &Grant| [&it.role, &it.action, &it.resource].map(String::clone);
                let page = client.list("/permissions", &[], usize::MAX).await?;
                return Ok(client.tabulate(&page, ["ROLE", "ACTION", "RESOURCE"], row));
            }
        };
        client.call::<()>(method, "/permission", &[("role", role), ("action", action), ("resource", resource)]).await?;
        Ok(client.confirm(format_args!("{role} {has} {action} on {resource}.")))
    }
}

impl TokenCommand {
    pub(super) async fn run(self) -> Outcome {
        let client = &self.client;
        Ok(match self.verb {
            TokenVerb::List => {
                let row = |it: &ApiToken| {
                    let expires = it.expires_epoch_ms.map_or("never".into(), time);
                    [it.name.clone(), it.roles.join(","), time(it.created_epoch_ms), expires]
                };
                client.tabulate(
                    &client.list("/tokens", &[], usize::MAX).await?,
                    ["TOKEN", "ROLES", "CREATED", "EXPIRES"],
                    row,
                )
            }
            TokenVerb::Create { name, role, lifetime } => {
                let new = NewToken { name, roles: role, lifetime_seconds: lifetime.map(|span| span.as_secs()) };
                let issued: IssuedToken = client.send(Method::POST, "/tokens", &[], &new).await?;
                client.report(&issued, || issued.token.clone())
            }
            TokenVerb::Revoke { name } => {
                client.call::<()>(Method::DELETE, "/token", &[("name", &name)]).await?;
                client.confirm(format_args!("Revoked {name}."))
            }
        })
    }
}
