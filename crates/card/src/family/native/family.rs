//! The part of [`Family`] that is the same for every chip with native commands.

use super::chip::{Model, NativeChip};
use super::{ATR, hardware, has_atr};
use crate::dump::{Source, own};
use crate::family::{Answers, Chip, Credentials, Facts, Family, Kind, Session};
use crate::wire::Wire;
use crate::{BLOCK, Dump, Error, Format, ParseError, SaveError};

/// A family, by what sets it apart.
pub(crate) trait Native: Sync {
    fn native_facts(&self) -> &'static Facts;

    fn model(&self) -> &'static dyn Model;

    /// From the hardware's type, subtype and major version.
    fn kind_of(&self, hardware: [u8; 3]) -> Option<Kind>;

    fn session(&self, credentials: Credentials) -> Box<dyn Session>;
}

/// All but the name and the kinds.
pub(crate) const FACTS: Facts = Facts {
    name: "",
    kinds: &[],
    unit_name: "block",
    unit_len: BLOCK,
    first_unit: 0,
    has_message_in_units: false,
    is_secure: true,
    uid_lengths: &[7],
    factory_data: &[],
};

impl<T: Native> Family for T {
    fn facts(&self) -> &'static Facts {
        self.native_facts()
    }

    fn is_data(&self, kind: Kind, unit: usize) -> bool {
        unit < kind.units()
    }

    fn is_secret(&self, _: Kind, _: usize, _: usize) -> bool {
        false
    }

    fn manufacture(&self, dump: &mut Dump, uid: &[u8]) {
        dump.uid = Some(uid.into());
        dump.chip = Some(self.model().factory_state(dump.kind(), uid).into());
    }

    fn uid(&self, _: &Dump) -> Option<Vec<u8>> {
        None
    }

    /// The file has one key for all of it, so a refusal can only come at the first write.
    fn is_writable(&self, _: &Dump, _: usize) -> Result<bool, Error> {
        Ok(true)
    }

    fn describe_access(&self, dump: &Dump, unit: usize) -> String {
        let words =
            if dump.known(unit).is_some() { "read and write, with its key" } else { "no key" };
        words.into()
    }

    fn parse(&self, source: &Source) -> Result<Option<Dump>, ParseError> {
        own::parse(source, self.facts().kinds, 0)
    }

    fn encode(&self, dump: &Dump, format: Format) -> Result<Vec<u8>, SaveError> {
        own::encode(dump, format)
    }

    fn recognise(&self, atr: &[u8]) -> Option<Kind> {
        has_atr(atr).then_some(self.facts().kinds[0])
    }

    fn atr(&self, _: Kind) -> Vec<u8> {
        ATR.into()
    }

    fn identify(&self, wire: &mut Wire, answers: &mut Answers) -> Result<Option<Kind>, Error> {
        Ok(hardware(wire, answers)?.and_then(|hardware| self.kind_of(hardware)))
    }

    fn open(&self, _: &Wire, credentials: Credentials) -> Box<dyn Session> {
        self.session(credentials)
    }

    fn chip(&self) -> Box<dyn Chip> {
        Box::new(NativeChip::new(self.model()))
    }
}
