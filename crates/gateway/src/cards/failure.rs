use tagvouch_auth::Verdict;
use tagvouch_card::Error as CardError;
use tagvouch_card::records::SecretKind;
use tagvouch_model::REVOKED;

use super::Error;
use super::mark_store::MarkStore;

pub(super) const TAKEN_AWAY: &str = "it was taken away before the end";

/// What a failure says about the card. The site's own failures stay errors.
pub(super) fn verdict_on(store: &MarkStore, error: Error) -> Result<(Verdict, String), Error> {
    use Verdict::{Counterfeit, Inconclusive};
    let is_rewriting = store.last()?.is_some_and(|mark| mark.is_rewriting);
    let (verdict, reason) = match error {
        Error::Revoked(_) => (Verdict::Revoked, REVOKED),
        Error::RolledBack(how) => {
            return Ok((Counterfeit, format!("it was rolled back or is a copy: {how}")));
        }
        Error::Erased => (Counterfeit, "it lacks the records that it was enrolled with"),
        Error::NeedsPassphrase { .. } => {
            (Inconclusive, "its records need a passphrase, and none was given")
        }
        Error::Card(CardError::NoRecords | CardError::Altered | CardError::WrongSecret(_))
            if is_rewriting =>
        {
            (
                Inconclusive,
                "it was taken away while it was being erased, and must be enrolled again",
            )
        }
        Error::Card(CardError::NoRecords) => {
            (Inconclusive, "it holds no records yet; enrolling it starts them")
        }
        Error::Card(CardError::Altered) => (Counterfeit, "its records were altered or damaged"),
        Error::Card(CardError::WrongSecret(SecretKind::Key)) => {
            (Counterfeit, "its records were sealed for another card, or by another site")
        }
        Error::Card(CardError::Removed) => (Inconclusive, TAKEN_AWAY),
        Error::Card(error @ CardError::NoKey(_)) => {
            return Ok((Inconclusive, format!("{error}; give its sector key")));
        }
        Error::Card(
            error @ (CardError::WrongSecret(_)
            | CardError::Denied(_)
            | CardError::ReadBack(_)
            | CardError::Secure(_)
            | CardError::Unsupported(_)),
        ) => return Ok((Inconclusive, error.to_string())),
        error => return Err(error),
    };
    Ok((verdict, reason.into()))
}
