use tagvouch_gateway::{Error, ReaderFailure};
use tagvouch_reader::tag::{Refusal, TagError};

use super::Advice;

pub(super) fn gateway(error: &Error) -> Advice {
    match error {
        Error::NoRoSpec => Advice::new("`tagvouch reader send` sends any message"),
        Error::Option(_) => Advice::BAD_USAGE,
        Error::Tls(error) => super::of(error),
        Error::Listen(error) => super::of(error),
        Error::Site(error) => super::of(error),
        Error::Registry(error) => super::of(error),
        Error::Delivery(error) => super::of(error),
        Error::Reader(error) => failure(error),
        _ => Advice::default(),
    }
}

pub(super) fn failure(failure: &ReaderFailure) -> Advice {
    reader(&failure.cause)
}

pub(super) fn reader(error: &tagvouch_reader::Error) -> Advice {
    use tagvouch_reader::Error::{Link, Radio, Registry};
    match error {
        Radio(_) => Advice::BAD_USAGE,
        Link(error) => super::of(error),
        Registry(error) => super::of(error),
        _ => Advice::default(),
    }
}

pub(super) fn tag(error: &TagError) -> Advice {
    use Refusal::*;
    match error {
        TagError::Reader(error) => reader(error),
        TagError::Ambiguous(_) => Advice::new("choose one with --tid"),
        TagError::Refused(WritesEpc) => Advice::bad_usage("use set-epc"),
        TagError::Refused(Enrolled(_)) => Advice::new("--replace takes its place"),
        TagError::Refused(PlainLink) => {
            Advice::new("on a network that you trust, add --plain-keys")
        }
        TagError::SeveralBlanks(_) => {
            Advice::new("part them, lower --power, or name the blanks with --blank")
        }
        TagError::Refused(OtherPrefixLength(_)) => Advice::bad_usage("see --prefix-length"),
        TagError::NoBlank(_) => Advice::new("see --wait and --blank"),
        TagError::Refused(
            NoOutput(_) | PartialWord | Address | ZeroKillPassword | Unenrollable(_),
        ) => Advice::BAD_USAGE,
        _ => Advice::default(),
    }
}

pub(super) fn emulator(error: &tagvouch_emulator::Error) -> Advice {
    use tagvouch_emulator::Error::*;
    match error {
        NotATable(_) => Advice::BAD_USAGE,
        Site(error) => super::of(error),
        Import(error) => super::of(error),
        Registry(error) => super::of(error),
        Settings(error) => super::of(error),
        Link(error) => super::of(error),
        Gateway(error) => gateway(error),
        _ => Advice::default(),
    }
}

/// The service words the remedies for its readers' links itself, as keys of its file.
pub(super) fn service(error: &tagvouch_service::Error) -> Advice {
    use tagvouch_service::Error::{Delivery, Registry, Site};
    match error {
        Delivery(error) => super::of(error),
        Site(error) => super::of(error),
        Registry(error) => super::of(error),
        _ => Advice::default(),
    }
}
