//! Confidence intervals and tests for repeated measurements.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// A figure and the interval that probably holds its true value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// A figure with an interval that was worked out elsewhere.
    pub fn new(value: f64, low: f64, high: f64) -> Self {
        Self { value, low, high }
    }
}

/// Independent measurements of one quantity.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    count: f64,
    mean: f64,
    /// The variance of the mean.
    variance: f64,
}

impl Sample {
    /// Sums up the measurements. None give no mean, and one gives no interval: both show as such.
    pub fn new(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { count, mean, variance: squares / (count - 1.0) / count }
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The mean with its 95% confidence interval, by Student's t.
    pub fn estimate(&self) -> Estimate {
        let t = student(self.count - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
        let margin = t * self.variance.sqrt();
        Estimate::new(self.mean, self.mean - margin, self.mean + margin)
    }

    /// The one-sided p-value for "the true mean is above zero". Given the differences between
    /// paired measurements, this is the paired t-test. `None` if there are too few, or all are zero.
    pub fn p_above_zero(&self) -> Option<f64> {
        let t = self.mean / self.variance.sqrt();
        student(self.count - 1.0).filter(|_| !t.is_nan()).map(|student| student.sf(t))
    }
}

/// The middle value, which a few disturbed measurements do not move. NaN if there are none.
pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted.len() {
        0 => f64::NAN,
        count => f64::midpoint(sorted[(count - 1) / 2], sorted[count / 2]),
    }
}

fn student(freedom: f64) -> Option<StudentsT> {
    StudentsT::new(0.0, 1.0, freedom).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Student's sleep data ("The probable error of a mean"), for which R's paired `t.test` gives
    /// 0.7001142 to 2.4598858 and a two-sided p of 0.002833.
    #[test]
    fn the_sleep_data_give_the_textbook_result() {
        let gains = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4];
        let Estimate { low, high, .. } = Sample::new(&gains).estimate();
        assert!((low - 0.7001142).abs() < 1e-6 && (high - 2.4598858).abs() < 1e-6);
        assert!((2.0 * Sample::new(&gains).p_above_zero().unwrap() - 0.002833).abs() < 1e-6);
        assert_eq!(median(&gains), 1.3);
    }

    #[test]
    fn too_few_measurements_give_no_answer() {
        for values in [&[][..], &[1.0], &[0.0, 0.0], &[f64::NAN, 1.0]] {
            assert_eq!(Sample::new(values).p_above_zero(), None);
        }
        assert!(Sample::new(&[1.0]).estimate().low.is_nan());
        assert_eq!(Sample::new(&[1.0, 1.0]).p_above_zero(), Some(0.0));
    }
}
