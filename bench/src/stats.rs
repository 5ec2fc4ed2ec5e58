//! Summaries of samples.

/// The nearest-rank percentile: the least sample that `percent` of all samples do not exceed.
pub(crate) fn percentile(samples: &[f64], percent: usize) -> f64 {
    let rank = (samples.len() * percent).div_ceil(100);
    sorted(samples).get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub(crate) fn median(samples: &[f64]) -> f64 {
    match sorted(samples).as_slice() {
        [] => f64::NAN,
        all => f64::midpoint(all[(all.len() - 1) / 2], all[all.len() / 2]),
    }
}

/// The median of each column of equally long rows.
pub(crate) fn column_medians(rows: &[Vec<f64>]) -> Vec<f64> {
    let width = rows.first().map_or(0, Vec::len);
    (0..width).map(|column| median(&rows.iter().map(|row| row[column]).collect::<Vec<_>>())).collect()
}

pub(crate) fn largest(samples: &[f64]) -> f64 {
    percentile(samples, 100)
}

pub(crate) fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

/// The means of the last and the middle third of a series, which are alike once it has levelled off.
pub(crate) fn late_thirds(series: &[f64]) -> [f64; 2] {
    let third = series.len() / 3;
    let (middle, last) = series[series.len() - 2 * third..].split_at(third);
    [mean(last), mean(middle)]
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut samples = samples.to_vec();
    samples.sort_by(f64::total_cmp);
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_ignores_order_and_outliers() {
        assert_eq!(median(&[900.0, 1.0, 3.0]), 3.0);
        assert_eq!(median(&[4.0, 900.0, 1.0, 2.0]), 3.0);
        assert!(median(&[]).is_nan());
    }

    #[test]
    fn p99_of_400_samples_is_the_fifth_largest() {
        let samples: Vec<f64> = (1..=400).rev().map(f64::from).collect();
        assert_eq!(percentile(&samples, 99), 396.0);
        assert_eq!(percentile(&[1.0, 7.0], 99), 7.0);
    }

    #[test]
    fn an_early_peak_and_a_sawtooth_level_off_but_a_leak_does_not() {
        assert_eq!(late_thirds(&[1.0, 90.0, 9.0, 4.0, 6.0, 6.0, 4.0]), [5.0, 5.0]);
        assert_eq!(late_thirds(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), [5.5, 3.5]);
    }

    #[test]
    fn each_figure_takes_its_own_median_over_the_runs() {
        assert_eq!(column_medians(&[vec![1.0, 20.0], vec![2.0, 30.0], vec![3.0, 10.0]]), [2.0, 20.0]);
    }
}
