//! The site, its CA, its registry and its enrolment files.

use itertools::Itertools;
use tagvouch_registry::{BadRows, Error, Flaw};
use tagvouch_site::{AuthorityError, ExportError, FileError, ImportError, RowError, SiteError};
use tagvouch_text::safe;

use super::{Advice, link};

pub(super) fn advise(error: &SiteError) -> Advice {
    match error {
        SiteError::Missing(folder) => Advice::new(format!(
            "name yours with --site or TAGVOUCH_SITE, or make one with `tagvouch init {}`",
            folder.display()
        )),
        SiteError::Authority(error) => advise_on_authority(error),
        SiteError::Registry(error) => advise_on_registry(error),
        _ => Advice::default(),
    }
}

pub(super) fn advise_on_authority(error: &AuthorityError) -> Advice {
    match error {
        AuthorityError::Request(_) => Advice::BAD_USAGE,
        AuthorityError::File(error) => link::advise_on_settings(error),
        _ => Advice::default(),
    }
}

pub(super) fn advise_on_registry(error: &Error) -> Advice {
    match error {
        Error::Moved { to, .. } => Advice::new(format!(
            "follow it with `tagvouch registry migrate {}`, and restart what is running",
            safe::for_terminal(to)
        )),
        Error::AlteredKey(..) => Advice::new("enrol it again with --replace"),
        Error::UnfinishedRotation(_) => Advice::new("run `registry rotate-key` again first"),
        Error::BadText(_) => Advice::BAD_USAGE,
        Error::NameTaken("shipment", _) => Advice::new("--replace gives it a new list"),
        Error::NoSuch(kind, _) => Advice::new(format!("see `tagvouch {kind} list`")),
        Error::BadRows(rows) => advise_on_rows(rows),
        _ => Advice::default(),
    }
}

pub(super) fn advise_on_export(error: &ExportError) -> Advice {
    match error {
        ExportError::Registry(error) => advise_on_registry(error),
        _ => Advice::default(),
    }
}

pub(super) fn advise_on_import(error: &ImportError) -> Advice {
    match error {
        ImportError::File(_, FileError::NotText(..)) => {
            Advice::new("for example, add --encoding windows-1252")
        }
        ImportError::File(_, FileError::NoSheets) => Advice::bad_usage("leave out --sheet"),
        ImportError::File(_, FileError::SeveralSheets(_)) => Advice::new("choose one with --sheet"),
        ImportError::BadItems(rows) => advise_on_rows(rows),
        ImportError::Registry(error) => advise_on_registry(error),
        _ => Advice::default(),
    }
}

/// It follows the last of many rows, so each piece says which rows it is for.
fn advise_on_rows(rows: &BadRows) -> Advice {
    let pieces = rows.rows().iter().filter_map(|row| match &row.flaw {
        Flaw::Conflict(_) => Some("--replace overwrites tags that are enrolled already"),
        Flaw::NeedsKey(_) => {
            Some("keys that are left out are in their site's `registry export --keys`")
        }
        Flaw::NeedsBackup(_) => Some("what no export carries moves with `registry backup`"),
        Flaw::Unreadable(_, cause) => matches!(cause.downcast_ref(), Some(RowError::NotEncoded(_)))
            .then_some("`tagvouch epc encode` can make a tag URI"),
        _ => None,
    });
    let pieces = pieces.unique().sorted().join("; ");
    if pieces.is_empty() { Advice::default() } else { Advice::new(pieces) }
}
