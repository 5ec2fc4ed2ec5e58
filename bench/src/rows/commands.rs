//! How long each command takes against a large registry, from its start to its exit.

use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::footprint::subscribed_population;
use crate::failure::{Failure, PATIENCE, Result, ensure, eventually, within};
use crate::figure::Unit::Millis;
use crate::nacos::naming::Client;
use crate::stats::largest;
use crate::trial::{Runs, Trial, gather};

const SUBSCRIBERS_OF_THE_DRAINED: usize = 100;

pub(super) fn spawn(trial: &Trial<'_>, line: &str) -> Result<Child> {
    let mut command = Command::new(trial.server.program());
    command.args(line.split(' ')).env("ROLLCALL_SERVER", trial.server.addresses().admin.to_string());
    command.env("ROLLCALL_PASSWORD", crate::token::PASSWORD);
    Ok(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn()?)
}

async fn output(trial: &Trial<'_>, line: &str) -> Result<String> {
    let output = within(PATIENCE, "a command", async { Ok(spawn(trial, line)?.wait_with_output().await?) }).await?;
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    ensure!(output.status.success(), "{line}: {out}{err}");
    Ok(out)
}

/// The seconds since the command began, which go to standard error too.
fn noted(line: &str, began: Instant) -> f64 {
    let took = began.elapsed().as_secs_f64();
    eprintln!("  {:>10}  {line}", Millis.show(took));
    took
}

/// The output has to hold `words` at least `count` times.
pub(super) async fn time(trial: &Trial<'_>, line: &str, words: &str, count: usize) -> Result<f64> {
    let began = Instant::now();
    let said = output(trial, line).await?;
    let took = noted(line, began);
    let found = said.matches(words).count();
    ensure!(found >= count, "{line}: {words:?} came {found} times");
    Ok(took)
}

/// For a command that goes on running: until its first line, which has to hold `words`.
async fn time_first_line(trial: &Trial<'_>, line: &str, words: &str) -> Result<f64> {
    let began = Instant::now();
    let mut child = spawn(trial, line)?;
    let (out, err) = child.stdout.take().zip(child.stderr.take()).ok_or(Failure::Closed)?;
    let (mut out, mut err) = (BufReader::new(out).lines(), BufReader::new(err).lines());
    let first = async { Ok(tokio::select! { line = out.next_line() => line, line = err.next_line() => line }?) };
    match within(PATIENCE, "a command", first).await? {
        Some(said) if said.contains(words) => Ok(noted(line, began)),
        said => Err(Failure::Wrong(format!("{line}: {said:?}"))),
    }
}

/// The slower of the two commands that list a whole registry, and the slowest of the others.
pub(super) async fn each(trial: &Trial<'_>) -> Result<Runs> {
    let population = subscribed_population(trial).await?;
    let (watched, audience) =
        (&population.services[9_999], Client::connect_many(trial, SUBSCRIBERS_OF_THE_DRAINED).await?);
    gather(audience.iter().map(|client| client.subscribe(watched))).await?;
    let (name, content) = (&watched.service.name, tempfile::NamedTempFile::new()?);
    std::fs::write(&content, "key: value\n".repeat(100))?;
    // A subscriber counts as current only once it has acknowledged a push.
    eventually(async || time(trial, &format!("subscribers {name}"), "current", SUBSCRIBERS_OF_THE_DRAINED).await)
        .await?;
    trial.server.settle().await?;

    let listed: Value = serde_json::from_str(&output(trial, &format!("instances {name} --json")).await?)?;
    let instance = format!("{name} {}", listed["items"][0]["address"].as_str().unwrap_or_default());
    let mut run = 0;
    trial
        .repeat(async || {
            run += 1;
            let lists =
                [time(trial, "services", "10/10", 10_000).await?, time(trial, "clients", "connection", 5_000).await?];
            let others = [
                time(trial, &format!("services {name}"), "10/10", 1).await?,
                time(trial, "services --troubled", "SERVICE", 1).await?,
                time(trial, &format!("instances {name}"), "serving", 10).await?,
                time(trial, &format!("subscribers {name}"), "current", SUBSCRIBERS_OF_THE_DRAINED).await?,
                time(trial, "topics", "TOPIC", 1).await?,
                time(trial, &format!("drain {instance} --poll-interval 0s"), "is drained", 1).await?,
                time(trial, &format!("undrain {instance}"), "not drained", 1).await?,
                time(trial, &format!("why {name}"), "undrained", 1).await?,
                time_first_line(trial, &format!("watch {name}"), "snapshot: 10 listed").await?,
                time_first_line(trial, &format!("register extra 127.0.0.1:{run}"), "is registered").await?,
                time(trial, &format!("evict 127.0.0.1:{run}#true"), "Evicted", 1).await?,
                time(trial, &format!("config put app.yaml {}", content.path().display()), "Published", 1).await?,
                time(trial, "config get app.yaml", "key: value", 100).await?,
                time(trial, &format!("token create t{run} --role r"), "rollcall_", 1).await?,
                time(trial, "user list", "USER", 1).await?,
                time(trial, "audit", "undrained", 1).await?,
            ];
            Ok(vec![largest(&lists), largest(&others)])
        })
        .await
}
