//! How to run a reader: the one list behind the flags, the keys of `serve.toml` and Python's keywords.

mod value;

use std::ffi::OsString;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use tagvouch_gen2::EpcPrefix;
use tagvouch_link::{Fingerprint, Profile};
use tagvouch_llrp::Version;
use tagvouch_llrp::client::{GpiTrigger, Radio};
use tagvouch_reader::{Carrier, PortLevel, RunOptions, VerifyOptions};
use tagvouch_site::LinkOptions;
use tagvouch_text::duration;

use value::Field;
pub use value::{Kind, Problem};

const SHORTEST_KEEPALIVE: Duration = Duration::from_millis(10);
/// A challenge that lived longer would prove little about where its tag is now.
const LONGEST_CHALLENGE: Duration = Duration::from_secs(60);

/// Makes the struct and its table from one list. Each line gives the option's group, the word for
/// its value in `--help`, and any default.
macro_rules! reader_options {
    ($(#[doc = $help:literal] $name:ident: $type:ty, $group:ident, $word:literal $(= $default:literal)?;)*) => {
        /// How to run a reader. Each field is the flag of `tagvouch verify` with the same name.
        ///
        /// Start from the default, and set fields either directly or [by name](Self::set).
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct ReaderOptions {
            $(#[doc = $help] pub $name: $type,)*
        }

        impl Default for ReaderOptions {
            fn default() -> Self {
                Self {
                    $($name: Field::read(&[$($default.into())?]).expect("the defaults are valid"),)*
                }
            }
        }

        /// Every option, for a front end to offer.
        pub const OPTIONS: &[ReaderOption] = &[$(ReaderOption {
            name: stringify!($name),
            help: $help.trim_ascii(),
            group: Group::$group,
            value_name: $word,
            default: [$($default)?].first().copied(),
            kind: <$type>::KIND,
            is_list: <$type>::IS_LIST,
            assign: |options, values| Field::read(values).map(|value| options.$name = value),
        },)*];
    };
}

reader_options! {
    /// How challenges travel: auto, authenticate, zebra, llrp2 (experimental) or mailbox
    carrier: Carrier, Verifying, "CARRIER" = "auto";
    /// How many more tries a silent tag gets, at least, before it is inconclusive
    retries: u8, Verifying, "N" = "3";
    /// Let each challenge live at least this long; raise it for a slow link
    challenge_lifetime: Duration, Verifying, "TIME" = "1s";

    /// A tag's visit ends when it has not been seen for this long
    visit_gap: Duration, Inventory, "TIME" = "10s";
    /// Only tags whose EPC starts with these hex digits; repeat it for alternatives
    filter: Vec<EpcPrefix>, Inventory, "HEX";
    /// Read only while this input is high, or at the level given, as in 1=low
    gpi: Option<PortLevel>, Inventory, "PORT";
    /// Read for this long after that input fires, and not until it changes back
    gpi_length: Option<Duration>, Inventory, "TIME";
    /// Have the reader gather this many tags into each report
    report_every: NonZeroU16, Inventory, "N" = "1";
    /// The time between the reader's keepalives, or 0 for none
    keepalive: Duration, Inventory, "TIME" = "5s";
    /// The highest version of LLRP to speak: 1.0.1, 1.1 or 2.0
    llrp_version: Option<Version>, Inventory, "VERSION";

    /// The antennas to use, such as 1,2. By default all
    antennas: Vec<u16>, Radio, "PORTS";
    /// The transmit power in dBm. By default as the reader is configured
    power: Option<f64>, Radio, "DBM";
    /// The channel, from 1, where channels are fixed
    channel: Option<u16>, Radio, "N";
    /// One of the Gen2 modes that `reader info` lists
    mode: Option<u32>, Radio, "ID";
    /// The Gen2 session. In 0 a tag answers again at once; in 2 and 3 it may answer only once
    session: u8, Radio, "0-3" = "0";
    /// How many tags to expect in the field
    population: u16, Radio, "N" = "32";

    /// Trust this CA, and use nothing of the site's
    ca: Option<PathBuf>, Tls, "FILE";
    /// Present this certificate
    cert: Option<PathBuf>, Tls, "FILE";
    /// The private key of that certificate, if it is in another file
    key: Option<PathBuf>, Tls, "FILE";
    /// Refuse the certificates on this revocation list
    crl: Option<PathBuf>, Tls, "FILE";
    /// Accept only peers whose certificate has this name; repeat it for more
    allow: Vec<String>, Tls, "NAME";
    /// Accept only the certificate with this SHA-256 fingerprint, whoever signed it
    pin: Vec<Fingerprint>, Tls, "FINGERPRINT";
    /// Expect this name in the certificate, in place of the host that is dialled
    server_name: Option<String>, Tls, "NAME";
    /// modern, or legacy for readers with only RSA key exchange or CBC, which are weak
    tls_profile: Profile, Tls, "PROFILE" = "modern";
}

/// One field of [`ReaderOptions`], described for front ends.
#[derive(Debug)]
pub struct ReaderOption {
    /// The field's name.
    pub name: &'static str,
    /// What it does, in a line.
    pub help: &'static str,
    /// The jobs that it bears on.
    pub group: Group,
    /// A word for its value, such as `TIME`.
    pub value_name: &'static str,
    /// Its default, as a user would write it.
    pub default: Option<&'static str>,
    /// What sort of value it takes.
    pub kind: Kind,
    /// Whether it takes any number of values.
    pub is_list: bool,
    assign: fn(&mut ReaderOptions, &[OsString]) -> Result<(), Problem>,
}

/// The jobs that an option bears on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Challenging tags.
    Verifying,
    /// Any job that keeps reading.
    Inventory,
    /// Any job that looks for tags.
    Radio,
    /// Any link.
    Tls,
}

/// An option that cannot be used as it is.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {problem}")]
pub struct OptionError {
    /// The option's name.
    pub name: String,
    /// What is wrong with it.
    pub problem: Problem,
}

impl ReaderOptions {
    /// Sets an option from text, as the command line has it. A list takes any number of values.
    pub fn set(
        &mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<(), OptionError> {
        let fail = |problem| OptionError { name: name.into(), problem };
        let option = OPTIONS.iter().find(|option| option.name == name);
        let option = option.ok_or_else(|| fail(Problem::NoSuchOption))?;
        let values = Vec::from_iter(values.into_iter().map(Into::into));
        let mut changed = self.clone();
        (option.assign)(&mut changed, &values).map_err(fail)?;
        changed.check_ranges()?;
        *self = changed;
        Ok(())
    }

    /// Checks each value, and that none lacks another that it needs. A gateway does so at its start.
    pub fn check(&self) -> Result<(), OptionError> {
        self.check_ranges()?;
        let has_power = self.channel.is_none() || self.power.is_some();
        require("channel", has_power, Problem::Needs("power"))?;
        let has_gpi = self.gpi_length.is_none() || self.gpi.is_some();
        require("gpi_length", has_gpi, Problem::Needs("gpi"))?;
        require("key", self.key.is_none() || self.cert.is_some(), Problem::Needs("cert"))?;
        // Whatever opened the file later would quote a key that was pasted in place of its path.
        let key_file = self.key.as_ref().map_or(Ok(()), |path| path.metadata().map(drop));
        key_file
            .map_err(|cause| OptionError { name: "key".into(), problem: Problem::NoKeyFile(cause) })
    }

    fn check_ranges(&self) -> Result<(), OptionError> {
        use Problem::OutOfRange;
        require("session", self.session <= 3, OutOfRange("it is 0, 1, 2 or 3"))?;
        let is_finite = self.power.is_none_or(f64::is_finite);
        require("power", is_finite, OutOfRange("it is a number of dBm"))?;
        let gpi_length = self.gpi_length.unwrap_or_default();
        let times = [
            ("visit_gap", self.visit_gap),
            ("gpi_length", gpi_length),
            ("keepalive", self.keepalive),
        ];
        for (name, time) in times {
            require(name, time <= duration::LIMIT, OutOfRange("it is at most 10 years"))?;
        }
        let keepalive = self.keepalive.is_zero() || self.keepalive >= SHORTEST_KEEPALIVE;
        require("keepalive", keepalive, OutOfRange("the shortest is 10ms, and 0 means none"))?;
        let lifetime = self.challenge_lifetime <= LONGEST_CHALLENGE;
        require("challenge_lifetime", lifetime, OutOfRange("a challenge may live for at most 60s"))
    }

    /// The options that go into a ROSpec.
    pub fn radio(&self) -> Radio {
        let mut radio = Radio::default();
        radio.antennas = self.antennas.clone();
        radio.power_dbm = self.power;
        radio.channel = self.channel;
        radio.mode = self.mode;
        radio.session = self.session;
        radio.population = self.population;
        radio.filters = self.filter.clone();
        radio.report_every = self.report_every;
        radio.trigger = self.gpi.map(|PortLevel { port, high }| GpiTrigger {
            port,
            high,
            length: self.gpi_length,
        });
        radio
    }

    /// The options of the link.
    pub fn tls(&self) -> LinkOptions {
        let mut tls = LinkOptions::default();
        tls.ca = self.ca.clone();
        tls.cert = self.cert.clone();
        tls.key = self.key.clone();
        tls.crl = self.crl.clone();
        tls.allow = self.allow.clone();
        tls.pins = self.pin.clone();
        tls.server_name = self.server_name.clone();
        tls.profile = self.tls_profile;
        tls
    }

    pub(crate) fn running(&self) -> RunOptions {
        RunOptions {
            radio: self.radio(),
            keepalive: Some(self.keepalive).filter(|period| !period.is_zero()),
            version: self.llrp_version,
            ..RunOptions::default()
        }
    }

    pub(crate) fn verifying(&self, trace: bool) -> VerifyOptions {
        let Self { carrier, visit_gap, retries, challenge_lifetime, .. } = *self;
        VerifyOptions { carrier, visit_gap, retries, challenge_lifetime, trace }
    }
}

fn require(name: &str, holds: bool, problem: Problem) -> Result<(), OptionError> {
    if holds { Ok(()) } else { Err(OptionError { name: name.into(), problem }) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_defaults_are_the_readers_own() {
        let options = ReaderOptions::default();
        assert_eq!(options.running(), RunOptions::default());
        assert_eq!(options.verifying(false), VerifyOptions::default());
        assert_eq!(options.tls(), LinkOptions::default());
    }

    #[test]
    fn a_field_that_is_set_directly_is_checked_too() {
        let fault = |options: ReaderOptions| options.check().unwrap_err().to_string();
        let session = ReaderOptions { session: 4, ..Default::default() };
        assert_eq!(fault(session), "session: it is 0, 1, 2 or 3");
        let channel = ReaderOptions { channel: Some(1), ..Default::default() };
        assert_eq!(fault(channel), "channel: give power too");
        let (cert, key) = (Some("a.pem".into()), Some("MIGHAgEAMBMG".into()));
        assert!(!fault(ReaderOptions { cert, key, ..Default::default() }).contains("MIGH"));
    }

    proptest! {
        #![proptest_config(tagvouch_testkit::seeded(256))]
        #[test]
        fn a_refused_value_is_named_and_changes_nothing(
            option in 0..OPTIONS.len(),
            values in prop::collection::vec("-?[0-9]{0,6}(ms|=low|e9)?|\\PC{0,4}", 0..3),
        ) {
            let (name, mut options) = (OPTIONS[option].name, ReaderOptions::default());
            if let Err(error) = options.set(name, values) {
                prop_assert_eq!(error.name, name);
                prop_assert_eq!(options, ReaderOptions::default());
            }
        }
    }
}
