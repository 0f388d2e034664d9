use tagvouch_card::pcsc::PcscError;
use tagvouch_card::{Error, NdefError, RequestError, SaveError, SecureError, UrlError};
use tagvouch_gateway::cards;

use super::Advice;

pub(super) fn advise_on_site(error: &cards::Error) -> Advice {
    use cards::Error::*;
    match error {
        Card(error) => advise(error),
        NeedsSite => Advice::new("name it with --site, or make one with `tagvouch init`"),
        NoValue(_) => Advice::new("`card list` shows the names"),
        RolledBack(_) => {
            Advice::new("if you restored it yourself, `card enroll --replace` accepts it")
        }
        Erased => Advice::new("`card enroll --overwrite` starts it afresh"),
        Counterfeit(_) | Unproven(_) => Advice::new(
            "`card enroll --overwrite` starts it afresh, and outdates any other card with its UID",
        ),
        Revoked(card) => {
            Advice::new(format!("`tagvouch registry reinstate {card}` makes it active again"))
        }
        UnfinishedReset => Advice::new("run `card reset` again"),
        Url(UrlError::NoIdentity | UrlError::NoMac | UrlError::WhichCounter) => {
            Advice::bad_usage("--template says where its fields are")
        }
        Url(_) | BadEntry(_) => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}

pub(super) fn advise(error: &Error) -> Advice {
    match error {
        Error::Pcsc(error) => advise_on_pcsc(error),
        Error::Reader { .. } => Advice::new("try another --dialect"),
        Error::NoKey(_) => Advice::new("name a file with its key with --sector-keys"),
        Error::Denied(_) => Advice::new("`card info` shows what it allows"),
        Error::OtherData(_) => Advice::new("save it with `card dump`, then add --overwrite"),
        Error::WouldDestroy(_) => Advice::new("add --overwrite to go ahead"),
        Error::Request(RequestError::NotForData { .. }) => Advice::bad_usage("try 4"),
        Error::Request(RequestError::NoVirtualFile) => Advice::bad_usage("`card new` makes one"),
        Error::Request(RequestError::PullingRealCard) => {
            Advice::bad_usage("--pull-at needs --reader virtual:FILE")
        }
        // The key comes from a file, the environment or a prompt.
        Error::Request(RequestError::CipherKey { .. }) => Advice::default(),
        Error::Request(_) => Advice::BAD_USAGE,
        Error::Secure(SecureError::NeedsMasterKey | SecureError::WrongMasterKey) => {
            Advice::new("name a file with that key with --desfire-key-file")
        }
        Error::Secure(SecureError::OtherLink) | Error::Ndef(NdefError::HasTaps) => {
            Advice::new("`card reset` takes the link off, and erases the tag")
        }
        Error::Secure(SecureError::NoKeys(_)) => {
            Advice::new("`card enroll` enrols it by its records")
        }
        Error::Secure(SecureError::NoTaps(_)) => {
            Advice::new("`card ndef write` gives it a fixed link")
        }
        Error::Ndef(NdefError::NoMessage) => Advice::new("`card ndef write` gives it one"),
        Error::Ndef(NdefError::Language) => Advice::BAD_USAGE,
        Error::Save { cause, .. } => advise_on_saving(cause),
        _ => Advice::default(),
    }
}

fn advise_on_saving(error: &SaveError) -> Advice {
    const FILL: &str = "give them a value with --fill";
    match error {
        SaveError::UnknownBytes { fits: Some(formats), .. } => {
            Advice::new(format!("write {formats}, or {FILL}"))
        }
        SaveError::UnknownBytes { .. } => Advice::new(FILL),
        SaveError::UnknownPage => Advice::new("add --fill"),
        SaveError::WouldLose(_) => Advice::new("choose another name, or add --replace"),
        SaveError::Extension | SaveError::NoSuchKind { fits: ".json", .. } => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}

pub(super) fn advise_on_pcsc(error: &PcscError) -> Advice {
    match error {
        PcscError::NoReader => Advice::new("plug one in, or ask `tagvouch card doctor`"),
        PcscError::NoCard => Advice::new("put one there, or add --wait 10s"),
        PcscError::SeveralCards(_) => Advice::new("choose with --reader"),
        _ => Advice::default(),
    }
}
