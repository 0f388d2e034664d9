use tagvouch_cost::{Error, ProfileError};

use super::Advice;

/// The arguments choose both the scheme and the rig, so they are at fault if the two do not fit.
pub(super) fn advise(error: &Error) -> Advice {
    match error {
        Error::ClockWithoutEngine => {
            Advice::bad_usage("with --khz, add --engine avr or --engine marc4")
        }
        Error::CardScheme(_) => Advice::bad_usage("`tagvouch bench card` times those"),
        Error::NonePriced(_, cause) => advise(cause),
        _ => Advice::BAD_USAGE,
    }
}

pub(super) fn profile(error: &ProfileError) -> Advice {
    if matches!(error, ProfileError::Unknown(_)) { Advice::BAD_USAGE } else { Advice::default() }
}
