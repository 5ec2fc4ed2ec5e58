//! Whether memory, disk and descriptors level off under a long, changing load, and memory returns after a peak.

use std::time::Instant;

use tokio::time::{sleep, sleep_until};

use super::footprint::subscribed_population;
use super::wear;
use crate::failure::Result;
use crate::figure::Unit::Mebibytes;
use crate::server::Meter;
use crate::stats::{late_thirds, mean};
use crate::trial::{Runs, Trial};

const SAMPLES: usize = 360;
/// The sample at which the peak comes. By then the server's journal and histories are full, and the peak's services
/// have expired before the middle third begins.
const PEAK_BEGINS: usize = SAMPLES / 6;
const SAMPLES_PER_LINE: usize = 12;

pub(super) async fn run(trial: &Trial<'_>) -> Result<Runs> {
    let began = Instant::now();
    let [resident, disk, descriptors] = tokio::select! {
        fault = async { tokio::try_join!(wear::forever(trial), peak(trial)) } => return fault.map(|_| Runs::new()),
        series = sample(trial) => series?,
    };
    let (server, generator) = (trial.server.meter().cpu()?, Meter::of_generator().cpu()?);
    eprintln!("  CPU in {:.0?}: server {server:.1?}, generator {generator:.1?}", began.elapsed());
    let [last, middle] = late_thirds(&resident);
    let before = mean(&resident[PEAK_BEGINS - SAMPLES_PER_LINE..PEAK_BEGINS]);
    let memory = [middle, before, trial.server.meter().peak_bytes()?];
    Ok(vec![
        [
            &[trial.options.endure.as_secs_f64(), last, middle][..],
            &late_thirds(&disk),
            &late_thirds(&descriptors),
            &memory,
        ]
        .concat(),
    ])
}

/// The load of the hold row, which is ten times the steady one, stays for a thirtieth of the run.
async fn peak(trial: &Trial<'_>) -> Result<()> {
    sleep(trial.options.endure * PEAK_BEGINS as u32 / SAMPLES as u32).await;
    let population = subscribed_population(trial).await?;
    sleep(trial.options.endure / 30).await;
    population.listed().await
}

/// Resident bytes, bytes on disk and open descriptors, at even intervals.
async fn sample(trial: &Trial<'_>) -> Result<[Vec<f64>; 3]> {
    let (began, meter, mut series) = (Instant::now(), trial.server.meter(), [const { Vec::new() }; 3]);
    for number in 1..=SAMPLES {
        sleep_until((began + trial.options.endure * number as u32 / SAMPLES as u32).into()).await;
        let sample = [meter.resident_bytes()?, trial.server.disk_bytes(), meter.open_descriptors()? as f64];
        series.iter_mut().zip(sample).for_each(|(series, value)| series.push(value));
        if number % SAMPLES_PER_LINE == 0 {
            let [resident, disk] = [sample[0], sample[1]].map(|bytes| Mebibytes.show(bytes));
            eprintln!("  at {:.0?}: RSS {resident}, disk {disk}, {} descriptors", began.elapsed(), sample[2]);
        }
    }
    Ok(series)
}
