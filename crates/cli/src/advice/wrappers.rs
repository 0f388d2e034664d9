//! The errors that only pass on those of the link and the site.

use tagvouch_gateway::tag::TagError;

use super::{Advice, link, site};

pub(super) fn gateway(error: &tagvouch_gateway::Error) -> Advice {
    match error {
        tagvouch_gateway::Error::Link(error) => link::advise(error),
        tagvouch_gateway::Error::Registry(error) => site::advise_on_registry(error),
        _ => Advice::default(),
    }
}

pub(super) fn tag(error: &TagError) -> Advice {
    if let TagError::Reader(error) = error { gateway(error) } else { Advice::default() }
}

pub(super) fn emulator(error: &tagvouch_emulator::Error) -> Advice {
    use tagvouch_emulator::Error;
    match error {
        Error::Site(error) => site::advise(error),
        Error::Import(error) => site::advise_on_import(error),
        Error::Registry(error) => site::advise_on_registry(error),
        Error::Settings(error) => link::advise_on_settings(error),
        Error::Link(error) => link::advise(error),
        Error::Gateway(error) => gateway(error),
        _ => Advice::default(),
    }
}

pub(super) fn service(error: &tagvouch_service::Error) -> Advice {
    match error {
        tagvouch_service::Error::Site(error) => site::advise(error),
        tagvouch_service::Error::Registry(error) => site::advise_on_registry(error),
        _ => Advice::default(),
    }
}
