use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use smart_default::SmartDefault;
use tagvouch_auth::{Carriers, Scheme, Verdict};
use tagvouch_crypto::Key;
use tagvouch_gen2::chips::ChipModel;
use tagvouch_gen2::{Epc, LockField, LockPayload, LockState, Locks};

use crate::EngineKind;

/// SGTIN-96 with filter 1, company prefix 0614141 (GS1's for examples), item 812345 and serial 0.
const FILLER: u128 = 0x3034_257B_F719_4E40_0000_0000;

const CUT_TIME: Duration = Duration::from_millis(500);

/// One tag of a scenario. Its `Debug` leaves out the passwords.
#[derive(Clone, derive_more::Debug)]
pub struct TagPlan {
    /// The EPC that the tag starts with.
    pub epc: Epc,
    /// The whole TID bank.
    #[debug(skip)]
    pub tid: Vec<u8>,
    /// What the tag is fixed to.
    pub label: Option<String>,
    /// The scheme that the tag runs or pretends to run; `None` for an ordinary tag.
    pub scheme: Option<&'static dyn Scheme>,
    /// The right key, if the scenario gives one. A wrong-key clone holds another.
    #[debug(skip)]
    pub key: Option<Key>,
    /// Whether a registry made for this scenario holds this entry.
    pub enrolment: Enrolment,
    /// Whether that registry holds the TID too.
    #[debug(skip)]
    pub enroll_tid: bool,
    /// The verdict that a verifier should reach.
    #[debug(skip)]
    pub expect: Option<Verdict>,
    #[debug(skip)]
    pub(crate) chip: Arc<Chip>,
    #[debug(skip)]
    pub(crate) placement: Arc<Placement>,
}

/// A tag's standing in a registry made for its scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Enrolment {
    Active,
    /// Enrolled, then withdrawn.
    Revoked,
    /// Not enrolled, though another tag with its EPC may be.
    No,
}

/// What the tags of one entry hold besides their identities.
#[derive(SmartDefault)]
pub(crate) struct Chip {
    /// `None` for a tag that has all of Gen2, and no maker's quirks.
    pub(crate) model: Option<&'static ChipModel>,
    /// The application family, if the EPC is an ISO identifier.
    pub(crate) afi: Option<u8>,
    #[default(Behaviour::Honest)]
    pub(crate) behaviour: Behaviour,
    /// `None` for the scheme's usual ones.
    pub(crate) carriers: Option<Carriers>,
    pub(crate) engine: EngineKind,
    #[default(EngineKind::Native.usual_khz())]
    pub(crate) clock_khz: f64,
    /// The number of the key pair that a lattice tag carries; `None` for the site's current one.
    pub(crate) key_pair: Option<u32>,
    /// Room for the EPC, unless the first EPC needs more.
    #[default(16)]
    pub(crate) epc_words: usize,
    pub(crate) user: Vec<u8>,
    #[default(32)]
    pub(crate) user_words: usize,
    pub(crate) kill_password: [u8; 4],
    pub(crate) access_password: [u8; 4],
    #[default(factory_locks())]
    pub(crate) locks: Locks,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Behaviour {
    Honest,
    WrongKey,
    Replay,
    /// It changes bits at the end of each honest answer.
    Tamper,
}

/// Where and when a tag can be heard, and how well.
#[derive(Debug, Clone, SmartDefault)]
pub(crate) struct Placement {
    /// Bit n is set if antenna n covers the tag.
    #[default(1 << 1)]
    pub(crate) antennas: u8,
    /// At a transmit power of 30 dBm.
    #[default(-52.0)]
    pub(crate) rssi_dbm: f32,
    /// Towards the antenna.
    pub(crate) speed_mps: f32,
    pub(crate) arrive: Duration,
    pub(crate) stay: Option<Duration>,
    pub(crate) repeat: Option<Duration>,
    pub(crate) lost_replies: f64,
    pub(crate) lost_answers: f64,
    /// How many more commands on its memory or its cipher the tag hears before it is pulled away.
    pub(crate) cut_after: Option<u32>,
}

fn factory_locks() -> Locks {
    let payload = LockPayload::default().with(LockField::Tid, LockState::PermanentlyLocked);
    Locks::default().after(payload).unwrap_or_default()
}

impl Chip {
    pub(crate) fn carriers(&self, scheme: &dyn Scheme) -> Carriers {
        self.carriers.unwrap_or_else(|| Carriers::usual(scheme))
    }

    pub(crate) fn is_honest(&self) -> bool {
        self.behaviour == Behaviour::Honest
    }
}

impl Placement {
    /// Counts a command. If that is the one to cut, the tag is away for a moment, and unheard.
    pub(crate) fn is_cut(self: &mut Arc<Self>, now: Duration) -> bool {
        let Some(left) = self.cut_after else { return false };
        let placement = Arc::make_mut(self);
        placement.cut_after = left.checked_sub(1).filter(|&left| left > 0);
        if placement.cut_after.is_none() {
            placement.arrive = now + CUT_TIME;
        }
        placement.cut_after.is_none()
    }

    pub(crate) fn is_present(&self, now: Duration) -> bool {
        let Some(since) = now.checked_sub(self.arrive) else { return false };
        match (self.stay, self.repeat) {
            (Some(stay), Some(repeat)) => since.as_nanos() % repeat.as_nanos() < stay.as_nanos(),
            (Some(stay), None) => since < stay,
            (None, _) => true,
        }
    }
}

impl TagPlan {
    pub(super) fn ordinary(epc: Epc, chip: Arc<Chip>, placement: Arc<Placement>) -> Self {
        Self {
            epc,
            tid: Vec::new(),
            label: None,
            scheme: None,
            key: None,
            enrolment: Enrolment::No,
            enroll_tid: true,
            expect: None,
            chip,
            placement,
        }
    }

    /// The tag's carriers, if the scenario names them.
    pub fn carriers(&self) -> Option<Carriers> {
        self.chip.carriers
    }

    pub(crate) fn is_private(&self) -> bool {
        self.scheme.is_some_and(|scheme| scheme.about().hides_identity)
    }

    /// Whether the chip answers challenges.
    pub(crate) fn computes(&self) -> bool {
        self.scheme.is_some_and(|scheme| scheme.evidence().suite().is_some())
    }

    /// A number that depends only on the EPC, and differs between consecutive ones.
    pub(crate) fn fingerprint(&self) -> u64 {
        let bytes = self.epc.as_bytes();
        let (head, tail) = bytes.split_at(bytes.len().saturating_sub(6));
        // FNV-1a, since a library's hash may change between releases and the TIDs must not.
        let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let serial = tail.iter().fold(0, |serial, &byte| serial << 8 | u64::from(byte));
        head.iter().fold(0xCBF2_9CE4_8422_2325, mix).wrapping_add(serial)
    }

    /// The TID of the `copy`th tag with this EPC: a chip model, an XTID header and a serial number.
    pub(super) fn default_tid(&self, copy: u64) -> Vec<u8> {
        let usual = if self.computes() { 0xE2C0_6892 } else { 0xE280_1105 };
        let model = self.chip.model.map_or(usual, |model| model.tids[0]).to_be_bytes();
        let serial = self.fingerprint().wrapping_add(copy.wrapping_mul(0x9E37_79B9_7F4B));
        // A serial number would give a private tag away.
        let serial = if self.is_private() { 0 } else { serial };
        [&model[..], &[0x20, 0x00], &serial.to_be_bytes()[2..]].concat()
    }
}

pub(super) fn fill(tags: &mut Vec<TagPlan>, count: usize) {
    let taken: HashSet<Epc> = tags.iter().map(|tag| tag.epc).collect();
    let chip = Arc::new(Chip::default());
    let placement =
        |step: u8| Placement { rssi_dbm: -45.0 - f32::from(step), ..Default::default() };
    let placements: Vec<_> = (0..16).map(placement).map(Arc::new).collect();
    let epcs = (1..).filter_map(|serial| Epc::new(&(FILLER + serial).to_be_bytes()[4..]).ok());
    let free = epcs.filter(|epc| !taken.contains(epc)).take(count);
    tags.reserve_exact(count);
    tags.extend(free.zip(placements.iter().cycle()).map(|(epc, placement)| {
        let mut tag = TagPlan::ordinary(epc, chip.clone(), placement.clone());
        tag.tid = tag.default_tid(0);
        tag
    }));
}
