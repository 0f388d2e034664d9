use std::time::Duration;

use tagvouch_gen2::Epc;

/// One read of one tag, whatever kind of reader made it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sighting {
    /// The EPC that the tag showed.
    pub epc: Epc,
    /// The application family, if its PC word marks an ISO identifier.
    pub afi: Option<u8>,
    /// The first 96 bits of its TID, if they came with the EPC.
    pub fast_id: Option<[u8; 12]>,
    /// The antenna that saw it.
    pub antenna: Option<u16>,
    /// Its signal strength.
    pub rssi_dbm: Option<f64>,
    /// When it was read, by the reader's clock. That may be unset, so only differences count.
    pub reader_time: Option<Duration>,
}
