//! Reaching a card by its reader's name.

use std::path::Path;
use std::time::Duration;

use crate::pcsc::Pcsc;
use crate::{
    Card, Credentials, Dialect, Error, Exchange, Options, RequestError, Tear, Transport, Usage,
    VirtualCard,
};

/// Which card, and how to talk to it. The default is the card on the one reader that has one.
#[derive(Debug, Clone, Default)]
pub struct Target {
    /// Part of a PC/SC reader's name, or `virtual:FILE` for the card in a dump file.
    pub reader: Option<String>,
    /// The card's UID, if any other card is to be refused with [`Error::OtherCard`].
    pub uid: Option<Vec<u8>>,
    pub credentials: Credentials,
    pub wait: Duration,
    /// The reader's dialect, if its name should not decide.
    pub dialect: Option<Dialect>,
    /// The APDU, from 1, during which a virtual card is pulled away.
    pub pull_at: Option<(u32, Tear)>,
}

/// What came of an operation on a card.
#[derive(Debug)]
pub struct Done<T> {
    pub value: T,
    /// What the operation took, or `None` if the reader's key slot could not be wiped, as when the
    /// card has gone. A secret key may then still be in the reader.
    pub usage: Option<Usage>,
}

impl Target {
    pub fn new(reader: &str) -> Self {
        Self { reader: Some(reader.into()), ..Self::default() }
    }

    /// The dump file, if the card is virtual.
    pub fn virtual_file(&self) -> Option<&Path> {
        self.reader.as_ref()?.strip_prefix("virtual:").map(Path::new)
    }

    /// Runs `job` on the card in one transaction. `log` hears of every APDU, with keys masked.
    pub fn run<T>(
        &self,
        mut log: impl FnMut(&Exchange),
        job: impl FnOnce(&mut Card) -> T,
    ) -> Result<Done<T>, Error> {
        let operate = |transport: &mut dyn Transport| {
            let options = Options {
                credentials: self.credentials.clone(),
                dialect: self.dialect,
                log: Some(&mut log),
            };
            let mut card = Card::open(transport, options)?;
            if let Some(expected) = self.uid.clone().filter(|uid| uid != card.uid()) {
                return Err(Error::OtherCard { expected, found: card.uid().into() });
            }
            let value = job(&mut card);
            Ok(Done { value, usage: card.close().ok() })
        };
        match self.virtual_file() {
            Some(path) if path.as_os_str().is_empty() => Err(RequestError::NoVirtualFile.into()),
            Some(path) => {
                VirtualCard::with_file(path, self.dialect.unwrap_or(Dialect::Acr1252), |card| {
                    self.pull_at.into_iter().for_each(|(apdu, tear)| card.pull_at(apdu, tear));
                    operate(card)
                })?
            }
            None if self.pull_at.is_some() => Err(RequestError::PullingRealCard.into()),
            None => operate(&mut Pcsc::new()?.connect(self.reader.as_deref(), self.wait)?),
        }
    }
}
