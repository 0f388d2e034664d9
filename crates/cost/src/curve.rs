/// Times for 1, 2, 3 and more units, such as words or blocks. Never empty.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Curve(pub(crate) Vec<f64>);

impl Curve {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the time for `units` is a guess. A lone time is a rate, and holds for any number.
    pub(crate) fn extrapolates(&self, units: usize) -> bool {
        self.len() > 1 && units > self.len()
    }

    /// The time for `units`. Past the last figure it goes on at the slope of them all, since the
    /// last two alone may differ by mere noise.
    pub(crate) fn at(&self, units: usize) -> f64 {
        match units.checked_sub(self.len()) {
            _ if units == 0 => 0.0,
            None => self.0[units - 1],
            Some(more) => self.0[self.len() - 1] + more as f64 * self.slope(),
        }
    }

    /// By least squares, and never downhill.
    fn slope(&self) -> f64 {
        if let [rate] = self.0[..] {
            return rate;
        }
        let middle = (self.len() - 1) as f64 / 2.0;
        let offsets = || (0..self.len()).map(|at| at as f64 - middle);
        let covariance: f64 = offsets().zip(&self.0).map(|(offset, time)| offset * time).sum();
        (covariance / offsets().map(|offset| offset * offset).sum::<f64>()).max(0.0)
    }

    /// Each time, less a part that they all hold.
    pub(crate) fn less(&self, ms: f64) -> Self {
        Self(self.0.iter().map(|time| (time - ms).max(0.0)).collect())
    }
}
