use crate::stats::Estimate;

/// One value of a table or a series. Strings, numbers, [`Estimate`]s and options convert to it.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Empty,
    /// Words. In a column of figures, the reason why there is none.
    Text(String),
    Number(f64),
    Estimate(Estimate),
}

impl Cell {
    pub(crate) fn value(&self) -> Option<f64> {
        match self {
            Self::Number(value) | Self::Estimate(Estimate { value, .. }) => Some(*value),
            _ => None,
        }
        .filter(|value| value.is_finite())
    }

    pub(crate) fn interval(&self) -> Option<[f64; 2]> {
        match self {
            Self::Estimate(Estimate { low, high, .. }) => Some([*low, *high]),
            _ => None,
        }
        .filter(|ends| ends.iter().all(|end| end.is_finite()))
    }

    /// For people: rounded, and not yet escaped.
    pub(crate) fn show(&self, decimals: Option<usize>) -> String {
        if let Self::Text(text) = self {
            return text.clone();
        }
        let Some(value) = self.value() else { return "-".into() };
        let Some([low, high]) = self.interval() else { return number(value, decimals) };
        let decimals = decimals.or(Some(significant(value)));
        let [value, below, above, low, high] =
            [value, value - low, high - value, low, high].map(|part| number(part, decimals));
        if below == above {
            format!("{value} ± {above}")
        } else {
            format!("{value} ({low} to {high})")
        }
    }
}

/// How many decimals give three significant digits.
fn significant(value: f64) -> usize {
    if value == 0.0 { 0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as usize }
}

/// A figure with its thousands grouped. Without `decimals`, whole numbers stay whole and others
/// keep at least three significant digits.
pub(crate) fn number(value: f64, decimals: Option<usize>) -> String {
    let size = value.abs();
    if size >= 1e15 || (decimals.is_none() && size != 0.0 && size < 1e-4) {
        return format!("{value:.2e}");
    }
    let decimals = decimals.unwrap_or(if value.fract() == 0.0 { 0 } else { significant(value) });
    let mut text = format!("{size:.decimals$}");
    let whole = text.find('.').unwrap_or(text.len());
    (1..whole).rev().filter(|at| (whole - at) % 3 == 0).for_each(|at| text.insert(at, ','));
    if value < 0.0 && text.contains(|digit| ('1'..='9').contains(&digit)) {
        text.insert(0, '-');
    }
    text
}

macro_rules! cells_from {
    ($($($from:ty),+ => $convert:expr;)+) => {$($(
        impl From<$from> for Cell {
            fn from(value: $from) -> Self {
                let convert: fn($from) -> Self = $convert;
                convert(value)
            }
        }
    )+)+};
}

cells_from! {
    &str, &String => |text| Self::Text(text.into());
    String => Self::Text;
    f64 => Self::Number;
    f32, i32, u8, u16, u32 => |value| Self::Number(value.into());
    i64, u64, usize => |value| Self::Number(value as f64);
    Estimate => Self::Estimate;
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// A table's row, from anything that converts to a [`Cell`].
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { [$($crate::Cell::from($cell)),*] };
}

/// Where a figure came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    Published,
    Modelled,
    Simulated,
    Measured,
}

impl Source {
    pub(crate) const MEANINGS: [(Self, &str); 4] = [
        (Self::Published, "printed in a paper or a data sheet"),
        (Self::Modelled, "computed from a formula"),
        (Self::Simulated, "counted in a simulation"),
        (Self::Measured, "measured on the machine that made this report"),
    ];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_rounded_for_people() {
        let plain =
            [(0.0, "0"), (1234567.0, "1,234,567"), (-0.012345, "-0.0123"), (2e-9, "2.00e-9")];
        for (value, text) in plain {
            assert_eq!(number(value, None), text);
        }
        assert_eq!(number(-0.001, Some(1)), "0.0");
        assert_eq!(Cell::from(Estimate::new(2.0, 1.5, 2.5)).show(None), "2.00 ± 0.50");
        assert_eq!(Cell::from(Estimate::new(2.0, 1.0, 5.0)).show(Some(0)), "2 (1 to 5)");
        assert_eq!(Cell::from(f64::NAN).show(None), "-");
    }
}
