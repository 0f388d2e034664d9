//! Values that only a library can judge, and whose errors need no advice.

use tagvouch_auth::LedgerError;
use tagvouch_crypto::EngineError;
use tagvouch_gen2::gs1;
use tagvouch_marc4::RunError;

use super::{Advice, Cause};

pub(super) fn advise(cause: &Cause) -> Option<Advice> {
    let is_bad_value = cause.is::<tagvouch_lattice::Error>()
        || cause.is::<gs1::ParseError>()
        || cause.is::<gs1::EncodeError>()
        || cause.is::<gs1::DecodeError>()
        || cause.downcast_ref().is_some_and(|it| !matches!(it, RunError::Stopped { .. }))
        || cause.downcast_ref().is_some_and(|it| !matches!(it, LedgerError::TooManyInUse))
        || cause
            .downcast_ref()
            .is_some_and(|it| !matches!(it, EngineError::TagMismatch | EngineError::Failed { .. }));
    is_bad_value.then_some(Advice::BAD_USAGE)
}
