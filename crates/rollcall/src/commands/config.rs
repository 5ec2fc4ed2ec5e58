use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use http::Method;
use rollcall_config::MAX_CONTENT_BYTES;
use rollcall_operations::{Code, ConfigContent, ConfigDraft, ConfigSummary};

use super::Outcome;
use super::listings::Listing;
use super::naming::Place;
use super::report::{Report, print, time};
use crate::client::{Client, ClientError};

#[derive(Debug, clap::Args)]
pub(crate) struct ConfigCommand {
    #[command(subcommand)]
    verb: Verb,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Subcommand)]
enum Verb {
    /// List the configs of a namespace, in every group
    List(Listing),
    /// Print a config's content, byte for byte
    Get { data_id: String },
    /// Publish a config
    Put {
        data_id: String,

        /// The content, in UTF-8 [default: the standard input]
        file: Option<PathBuf>,

        /// text, properties, xml, json, html, yaml or toml [default: as it is, or by the data id's extension]
        #[arg(long)]
        format: Option<String>,

        #[arg(long)]
        description: Option<String>,

        /// Exit with 7, and change nothing, unless the content being replaced has this MD5
        #[arg(long, value_name = "MD5")]
        if_md5: Option<String>,
    },
    /// Remove a config. Its history stays
    Delete { data_id: String },
}

impl ConfigCommand {
    pub(super) async fn run(self) -> Outcome {
        let Self { verb, place, client } = self;
        match verb {
            Verb::List(listing) => {
                let heading = ["DATA_ID", "GROUP", "FORMAT", "BYTES", "MD5", "PUBLISHED"];
                let row = |it: &ConfigSummary| {
                    let (bytes, published) = (it.bytes.to_string(), time(it.published_epoch_ms));
                    [&it.name.data_id, &it.name.group, &it.format, &bytes, &it.md5, &published].map(String::clone)
                };
                listing.show(&client, ("/configs", &[("namespace", place.namespace())]), heading, row).await
            }
            Verb::Get { data_id } => {
                let config: ConfigContent =
                    client.call(Method::GET, "/config", &place.params(("data_id", &data_id))).await?;
                if client.json {
                    return Ok(client.report(&config, String::new));
                }
                print(&config.content).map(|_| Report::NOTHING)
            }
            Verb::Put { data_id, file, format, description, if_md5 } => {
                let draft = ConfigDraft { content: read(file.as_deref())?, format, description, expected_md5: if_md5 };
                client.send::<()>(Method::PUT, "/config", &place.params(("data_id", &data_id)), &draft).await?;
                Ok(client.confirm(format_args!("Published {data_id}.")))
            }
            Verb::Delete { data_id } => {
                client.call::<()>(Method::DELETE, "/config", &place.params(("data_id", &data_id))).await?;
                Ok(client.confirm(format_args!("{data_id} is gone.")))
            }
        }
    }
}

/// An editor's byte order mark is left out, since SDKs would take it for a part of the first key.
fn read(file: Option<&Path>) -> Result<String, ClientError> {
    let file = file.filter(|path| *path != Path::new("-"));
    let source: io::Result<Box<dyn Read>> = match file {
        Some(path) => File::open(path).map(|file| Box::new(file) as _),
        None => Ok(Box::new(io::stdin())),
    };
    let name = file.map_or("the standard input".into(), |path| path.display().to_string());
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(MAX_CONTENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| ClientError::Local(format!("read {name}"), error))?;
    if bytes.len() > MAX_CONTENT_BYTES {
        return Err(Code::TooLarge
            .because(format_args!("{name} is over the limit of {MAX_CONTENT_BYTES} bytes"))
            .into());
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| Code::Invalid.because(format_args!("{name} is not UTF-8: {error}")))?;
    Ok(text.strip_prefix('\u{feff}').map(Into::into).unwrap_or(text))
}
