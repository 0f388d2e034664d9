//! What Impinj and Zebra readers add to a tag report.

use super::{TagReport, counted_words, custom};
use crate::extension::{IMPINJ, ZEBRA};
use crate::layout::CUSTOM;

/// Vendors' additions to a tag report, in real units.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Measurements<'a> {
    /// The TID, which Impinj's tags can send along with the EPC.
    pub tid: Option<&'a [u8]>,
    /// The signal strength, to a hundredth of a dBm.
    pub rssi_dbm: Option<f64>,
    /// The phase of the tag's reply, from 0 to 360 degrees.
    pub phase_deg: Option<f64>,
    pub doppler_hz: Option<f64>,
}

impl<'a> TagReport<'a> {
    /// The extensions that this crate knows. Others, and ones that are cut short, are passed over.
    #[inline]
    pub fn measurements(&self) -> Measurements<'a> {
        let mut found = Measurements::default();
        if self.tail.is_empty() {
            return found;
        }
        let customs = self.tail().filter(|(type_number, _)| *type_number == CUSTOM);
        for (vendor, subtype, data) in customs.filter_map(|(_, value)| custom(value)) {
            let Some(&word) = data.first_chunk() else { continue };
            let (unsigned, signed) =
                (f64::from(u16::from_be_bytes(word)), f64::from(i16::from_be_bytes(word)));
            match (vendor, subtype) {
                (IMPINJ, 55) => found.tid = counted_words(data),
                (IMPINJ, 56) => found.phase_deg = Some(unsigned * 360.0 / 4096.0 % 360.0),
                (IMPINJ, 57) => found.rssi_dbm = Some(signed / 100.0),
                (IMPINJ, 68) => found.doppler_hz = Some(signed / 16.0),
                // Zebra's word spans -180 to 180 degrees, which read unsigned is the same angle.
                (ZEBRA, 709) => found.phase_deg = Some(unsigned * 360.0 / 65536.0),
                _ => {}
            }
        }
        found
    }
}
