//! How long the commands take that read or write a whole registry.

use std::net::SocketAddr;

use tempfile::TempDir;

use super::commands::{spawn, time};
use super::config::published;
use super::footprint::subscribed_population;
use crate::failure::{Failure, Result, eventually};
use crate::stats::largest;
use crate::token::PASSWORD;
use crate::trial::{Runs, Trial};
use crate::web::connect;

const CONFIGS: usize = 1_000;
/// Beside the ports of the server under test, on its address.
const SECOND_ADMIN_PORT: u16 = 4172;

/// Each run migrates into an empty server of its own, and restores over that.
pub(super) async fn each(trial: &Trial<'_>) -> Result<Runs> {
    let _population = subscribed_population(trial).await?;
    published(trial, CONFIGS, 1024).await?;
    trial.server.settle().await?;
    let nacos = trial.server.addresses().http;
    let second = SocketAddr::new(nacos.ip(), SECOND_ADMIN_PORT);
    trial
        .repeat(async || {
            let directory = TempDir::new()?;
            let [data, file] = ["data", "backup.gz"].map(|name| directory.path().join(name).display().to_string());
            let off = "--nacos-port=off --lookup-tcp-port=off --lookup-http-port=off --dns-port=off";
            let mut server = spawn(trial, &format!("serve --data-dir={data} --admin-port={second} {off}"))?;
            eventually(async || connect(second).await.map_err(|error| Failure::Wrong(error.to_string()))).await?;
            let migrate =
                format!("migrate --from={nacos} --from-user=admin --from-password={PASSWORD} --server={second}");
            let doctor =
                time(trial, &format!("doctor {nacos} --sdk-user=admin --sdk-password={PASSWORD}"), "ok ", 9).await?;
            let migrate = time(trial, &format!("{migrate} --json"), &format!(r#""copied":{CONFIGS}"#), 1).await?;
            let backup = time(trial, &format!("backup {file} --json"), &format!(r#""configs":{CONFIGS}"#), 1).await?;
            let restore = time(trial, &format!("restore {file} --replace --server={second}"), "Restored", 1).await?;
            server.kill().await?;
            Ok(vec![largest(&[doctor, backup, restore]), migrate])
        })
        .await
}
