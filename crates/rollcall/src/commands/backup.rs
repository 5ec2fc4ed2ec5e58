use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use rollcall_api::backup::{BackupSummary, failure};
use rollcall_operations::{Code, Failure};
use rollcall_store::MAX_TRANSACTION_BYTES;
use rollcall_store::backup::{BackupError, Contents, restore_directory, verify};
use tempfile::NamedTempFile;
use tokio::time::timeout;

use super::Outcome;
use super::report::{Report, progress_bar, table, time};
use crate::client::{Client, ClientError, decode};

const PATIENCE_WITH_SILENCE: Duration = Duration::from_secs(90);

#[derive(Debug, clap::Args)]
pub(crate) struct Backup {
    /// Where to write it, or - for the standard output. It appears only once it is whole
    file: PathBuf,

    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,

    /// In a cluster without a leader, take the node's own copy, which may lack the last writes
    #[arg(long)]
    allow_stale: bool,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Restore {
    /// As `rollcall backup` wrote it
    file: PathBuf,

    /// Discard the durable state that the server holds
    #[arg(long, group = "how")]
    replace: bool,

    /// Make this new data directory, in place of calling a server
    #[arg(long, value_name = "DIR", group = "how")]
    data_dir: Option<PathBuf>,

    /// Only read the file, and say what it holds
    #[arg(long, group = "how")]
    check: bool,

    #[command(flatten)]
    client: Client,
}

fn report(client: &Client, verb: &str, summary: &BackupSummary) -> Report {
    let rows = summary.rows.iter().map(|(table, rows)| [table.clone(), rows.to_string()]);
    let rows = Vec::from_iter([["TABLE", "ROWS"].map(String::from)].into_iter().chain(rows));
    client.report(summary, || format!("{verb} the backup of {}.\n{}", time(summary.taken_epoch_ms), table(&rows)))
}

fn cannot(verb: &str, file: &Path) -> impl Fn(io::Error) -> ClientError {
    let what = format!("{verb} {}", file.display());
    move |error| ClientError::Local(what.clone(), error)
}

fn whole(backup: impl Read) -> Result<Contents, Failure> {
    verify(backup).map_err(|error| Code::Unavailable.because(format_args!("nothing was kept: {error}")))
}

impl Backup {
    pub(super) async fn run(self) -> Outcome {
        if self.file == Path::new("-") { self.write_to_output().await } else { self.write_to_file().await }
    }

    /// It is held in memory until it has been checked, since a container may have nowhere to write.
    async fn write_to_output(&self) -> Outcome {
        let (mut backup, mut output) = (Vec::new(), io::stdout());
        self.download(&mut backup).await?;
        whole(&backup[..])?;
        output.write_all(&backup).and_then(|()| output.flush()).map_err(cannot("write", &self.file))?;
        Ok(Report::NOTHING)
    }

    async fn write_to_file(&self) -> Outcome {
        let (file, failed) = (&self.file, cannot("write", &self.file));
        if !self.overwrite && file.try_exists().map_err(&failed)? {
            return Err(Code::Conflict
                .because(format_args!("{} exists; --overwrite replaces it", file.display()))
                .into());
        }
        let directory = file.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        // Only its owner can read it, and it is removed unless it gets its name.
        let mut draft = NamedTempFile::new_in(directory).map_err(&failed)?;
        self.download(&mut draft).await?;
        draft.as_file().sync_all().and_then(|()| draft.rewind()).map_err(&failed)?;
        let contents = whole(&draft)?;
        let persisted = if self.overwrite { draft.persist(file) } else { draft.persist_noclobber(file) };
        persisted.map_err(|error| failed(error.error))?;
        File::open(directory).and_then(|directory| directory.sync_all()).map_err(&failed)?;
        Ok(report(&self.client, "Wrote", &contents.into()))
    }

    async fn download(&self, to: &mut impl Write) -> Result<(), ClientError> {
        let (client, failed) = (&self.client, cannot("write", &self.file));
        let request = client.request(Method::GET, "/backup", &[("allow_stale", &self.allow_stale.to_string())]);
        let (mut body, bar) = (client.open(request, Bytes::new()).await?, progress_bar("{spinner} {bytes}", 0));
        while let Some(frame) =
            timeout(PATIENCE_WITH_SILENCE, body.frame()).await.map_err(|late| client.unreachable(&late))?
        {
            let piece = frame.map_err(|error| client.unreachable(&error))?.into_data().unwrap_or_default();
            to.write_all(&piece).map_err(&failed)?;
            bar.inc(piece.len() as u64);
        }
        bar.finish_and_clear();
        Ok(())
    }
}

impl Restore {
    pub(super) async fn run(self) -> Outcome {
        let (file, failed) = (File::open(&self.file), cannot("read", &self.file));
        let (length, file) = file.and_then(|file| Ok((file.metadata()?.len(), file))).map_err(&failed)?;
        let bar = progress_bar("{bar:24} {bytes}/{total_bytes}", length);
        let local = |verb, read: Result<Contents, BackupError>| {
            bar.finish_and_clear();
            Ok(report(&self.client, verb, &read.map_err(failure)?.into()))
        };
        if self.check {
            return local("Checked", verify(bar.wrap_read(file)));
        } else if let Some(directory) = &self.data_dir {
            return local("Restored", restore_directory(bar.wrap_read(file), directory).await);
        } else if length > MAX_TRANSACTION_BYTES as u64 {
            return Err(failure(BackupError::TooLarge).into());
        }
        let mut whole = Vec::new();
        io::copy(&mut bar.wrap_read(file), &mut whole).map_err(&failed)?;
        let request = self.client.request(Method::POST, "/restore", &[("replace", &self.replace.to_string())]);
        let answer = self.client.open(request, whole.into()).await?.collect().await;
        let answer = answer.map_err(|error| self.client.unreachable(&error))?.to_bytes();
        bar.finish_and_clear();
        Ok(report(&self.client, "Restored", &decode(StatusCode::OK, &answer)?))
    }
}
