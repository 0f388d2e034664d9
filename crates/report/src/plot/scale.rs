use itertools::Itertools;

use crate::cell::number;

/// About how many steps an axis is divided into.
const STEPS: f64 = 7.0;

/// Maps figures to places along an axis that starts and ends on round numbers.
pub(super) struct Scale {
    log: bool,
    /// The axis runs from `first * step` to `last * step`; in powers of ten if it is logarithmic.
    first: f64,
    last: f64,
    step: f64,
    ends: [f64; 2],
}

impl Scale {
    pub(super) fn new(values: impl IntoIterator<Item = f64>, log: bool, ends: [f64; 2]) -> Self {
        let values = values.into_iter().filter_map(|value| transform(value, log));
        let (low, high) = values.minmax().into_option().unwrap_or((0.0, 1.0));
        let is_spread = high - low > 1e-9 * high.abs().max(1e-290);
        let span = if is_spread { high - low } else { high.abs().max(1.0) };
        let rough = if log { (span / STEPS).max(1.0) } else { span / STEPS };
        let power = 10f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| *step >= rough);
        let step = step.unwrap_or(10.0 * power);
        let first = (low / step).floor();
        Self { log, first, last: (high / step).ceil().max(first + 1.0), step, ends }
    }

    /// `None` for what this axis cannot show.
    pub(super) fn place(&self, value: f64) -> Option<f64> {
        transform(value, self.log).map(|value| self.at(value / self.step))
    }

    /// As [`Scale::place`], with the start of the axis for what lies before it.
    pub(super) fn place_or_start(&self, value: f64) -> f64 {
        self.place(value).unwrap_or(self.ends[0])
    }

    /// Each round number's place and label.
    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (0..=(self.last - self.first) as u8).map(|index| {
            let steps = self.first + f64::from(index);
            let value = if self.log { 10f64.powf(steps * self.step) } else { steps * self.step };
            let finest = if self.log { value } else { self.step };
            let decimals = (-finest.log10() - 1e-9).ceil().max(0.0) as usize;
            let label = if value == 0.0 {
                "0".into()
            } else if decimals <= 4 && value.abs() < 1e9 {
                number(value, Some(decimals))
            } else {
                format!("{value:.*e}", if self.log { 0 } else { 1 })
            };
            (self.at(steps), label)
        })
    }

    fn at(&self, steps: f64) -> f64 {
        let [start, end] = self.ends;
        start + (end - start) * (steps - self.first) / (self.last - self.first)
    }
}

/// The bound keeps the difference of any two values finite.
fn transform(value: f64, log: bool) -> Option<f64> {
    Some(if log { value.log10() } else { value }).filter(|value| value.abs() < 1e300)
}
