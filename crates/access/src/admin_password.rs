//! The user `admin`: made at the first start that asks for credentials, and reset through the data directory.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rollcall_store::{Key, Transaction};

use crate::secret::random_bytes;
use crate::tables::{SigningKey, StoredPassword, User, only_row};
use crate::{ADMIN_ROLE, AccountError, Accounts, Secret};

pub(crate) const ADMIN: &str = "admin";
/// A random password that is in force.
const PASSWORD: &str = "admin-password";
/// A random password that this node has proposed, or is about to.
const PROPOSED: &str = "admin-password.proposed";
/// The hash of a password that the server is to put in force.
const RESET: &str = "admin-password.reset";

#[derive(Debug, thiserror::Error)]
pub enum AdminPasswordError {
    #[error("cannot use {}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot set the password of admin: {0}")]
    Account(#[from] AccountError),
}

/// Where in a data directory the admin's password is kept. Only the directory's owner can read these files.
#[derive(Clone, Debug)]
pub struct PasswordFile {
    directory: PathBuf,
}

impl PasswordFile {
    pub fn within(directory: &Path) -> Self {
        Self { directory: directory.into() }
    }

    pub fn path(&self) -> PathBuf {
        self.directory.join(PASSWORD)
    }

    /// Leaves a new password for the server to take up, whether it runs or not. A random one is written to
    /// [`PasswordFile::path`].
    pub async fn request_reset(&self, supplied: Option<&Secret>) -> Result<(), AdminPasswordError> {
        let password = supplied.cloned().map_or_else(random_password, Ok)?;
        let stored = StoredPassword::of(password.expose()).await?;
        match supplied {
            Some(_) => self.remove(PASSWORD)?,
            None => self.write(PASSWORD, password.expose())?,
        }
        self.write(RESET, &stored.hash)
    }

    pub fn is_reset_requested(&self) -> bool {
        self.directory.join(RESET).exists()
    }

    fn at<T>(&self, name: &str, act: impl FnOnce(&Path) -> io::Result<T>) -> Result<Option<T>, AdminPasswordError> {
        let path = self.directory.join(name);
        match act(&path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound || !self.directory.is_dir() => {
                Err(AdminPasswordError::File { path, cause })
            }
            outcome => Ok(outcome.ok()),
        }
    }

    fn read(&self, name: &str) -> Result<Option<String>, AdminPasswordError> {
        self.at(name, |path| fs::read_to_string(path).map(|text| text.trim().into()))
    }

    fn remove(&self, name: &str) -> Result<(), AdminPasswordError> {
        self.at(name, |path| fs::remove_file(path)).map(drop)
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), AdminPasswordError> {
        self.at(to, |to| {
            fs::rename(self.directory.join(from), to).and_then(|()| File::open(&self.directory)?.sync_all())
        })
        .map(drop)
    }

    fn write(&self, name: &str, line: &str) -> Result<(), AdminPasswordError> {
        let draft = format!("{name}.new");
        self.remove(&draft)?;
        self.at(&draft, |path| {
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
            // When root resets the password, the server must still be able to read the file. Nobody else can do this.
            fchown(&file, Some(self.directory.metadata()?.uid()), None).ok();
            writeln!(file, "{line}").and_then(|()| file.sync_all())
        })?;
        self.rename(&draft, name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    FirstStart,
    Reset,
}

fn random_password() -> Result<Secret, AccountError> {
    // With a letter first, no tool takes it for a flag.
    Ok(Secret::random("r")?)
}

impl Accounts {
    /// Whether the first administrator and the signing key have been made.
    pub fn is_established(&self) -> bool {
        self.roster.signer().is_some()
    }

    /// Carries out a requested reset, and makes the first administrator unless some node has. It waits for a quorum
    /// only if there is something to write, and can be dropped and called again at any point.
    ///
    /// With neither a password nor a file to keep a random one in, nobody is made.
    pub async fn settle_admin(
        &self,
        supplied: Option<&Secret>,
        file: Option<&PasswordFile>,
    ) -> Result<(), AdminPasswordError> {
        if let Some(file) = file
            && let Some(hash) = file.read(RESET)?
        {
            self.set_admin(StoredPassword::from_hash(hash.clone()).map_err(AccountError::from)?, Occasion::Reset)
                .await?;
            if file.read(RESET)? == Some(hash) {
                file.remove(RESET)?;
            }
        }
        if !self.is_established() {
            let password = match (supplied, file) {
                (Some(supplied), _) => supplied.clone(),
                // On disk before the commit, so that no crash leaves an administrator whose password nobody has.
                (None, Some(file)) => match file.read(PROPOSED)? {
                    Some(proposed) => proposed.into(),
                    None => random_password().map(|new| file.write(PROPOSED, new.expose()).map(|()| new))??,
                },
                (None, None) => return Ok(()),
            };
            self.set_admin(StoredPassword::of(password.expose()).await?, Occasion::FirstStart).await?;
        }
        if let Some(file) = file
            && let Some(proposed) = file.read(PROPOSED)?
        {
            match self.roster.account(ADMIN) {
                Some(admin) if admin.password.is(&proposed).await => file.rename(PROPOSED, PASSWORD)?,
                _ => file.remove(PROPOSED)?,
            }
        }
        Ok(())
    }

    /// A user `admin` that was made while the server was open to anyone on the machine loses its password here.
    async fn set_admin(&self, password: StoredPassword, occasion: Occasion) -> Result<(), AccountError> {
        let key = SigningKey(random_bytes()?);
        let what = match occasion {
            Occasion::FirstStart => "made the first administrator",
            Occasion::Reset => "reset the password from the data directory",
        };
        self.commit(None, ADMIN, what.into(), |records| {
            let mut roles = records.users.get(ADMIN).map(|(user, _)| user.roles.clone()).unwrap_or_default();
            roles.insert(ADMIN_ROLE.into());
            let writes = Transaction::new().save(&Key::of([ADMIN]), &User { password: password.clone(), roles });
            Ok(if self.is_established() {
                (occasion == Occasion::Reset).then_some(writes)
            } else {
                Some(writes.save(&only_row(), &key))
            })
        })
        .await
    }
}
