//! The SGTIN-96s of one GTIN.

use std::ops::RangeInclusive;

use super::error::FieldError;
use super::{EncodeError, EncodeOptions, encode};
use crate::Epc;

/// A GTIN, with what SGTIN-96 needs besides.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Product {
    gtin: String,
    prefix_digits: u8,
    /// The EPC with the serial 0.
    bits: u128,
}

impl Product {
    /// SGTIN-96 has 38 bits for it.
    pub const LAST_SERIAL: u64 = (1 << 38) - 1;
    const FILTER_SHIFT: u32 = 85;

    /// `gtin` has 8, 12, 13 or 14 digits, and `prefix_digits` is the length of its company prefix.
    pub fn new(gtin: &str, prefix_digits: u8, filter: u8) -> Result<Self, EncodeError> {
        let given = gtin.trim();
        if !matches!(given.len(), 8 | 12..=14) || !given.bytes().all(|it| it.is_ascii_digit()) {
            return Err(EncodeError::NotAGtin);
        }
        let gtin = format!("{given:0>14}");
        let options = EncodeOptions {
            filter: Some(filter),
            scheme: Some("SGTIN-96".into()),
            prefix_digits: Some(prefix_digits),
        };
        match encode(&format!("(01){gtin}(21)0"), &options) {
            Err(EncodeError::Invalid { problem: FieldError::CheckDigit(..), .. }) => {
                Err(EncodeError::MistypedGtin(given.len()))
            }
            first => Ok(Self { gtin, prefix_digits, bits: bits_of(&first?) }),
        }
    }

    pub fn prefix_digits(&self) -> u8 {
        self.prefix_digits
    }

    /// The same GTIN with each other length of its company prefix.
    pub fn split_otherwise(&self) -> impl Iterator<Item = Self> {
        let lengths = (6..=12).filter(|length| *length != self.prefix_digits);
        lengths.filter_map(|length| Self::new(&self.gtin, length, 0).ok())
    }

    /// All 14 digits.
    pub fn gtin(&self) -> &str {
        &self.gtin
    }

    pub fn epc(&self, serial: u64) -> Option<Epc> {
        (serial <= Self::LAST_SERIAL).then(|| epc_of(self.bits | u128::from(serial)))
    }

    /// The EPCs that name its items, under each filter value. The filter is no part of an identity.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<Epc>> {
        (0..8).map(|filter| {
            let first = self.bits & !(7 << Self::FILTER_SHIFT) | filter << Self::FILTER_SHIFT;
            epc_of(first)..=epc_of(first | u128::from(Self::LAST_SERIAL))
        })
    }

    /// The serial in an SGTIN-96.
    pub fn serial_of(epc: &Epc) -> u64 {
        bits_of(epc) as u64 & Self::LAST_SERIAL
    }
}

fn bits_of(epc: &Epc) -> u128 {
    epc.as_bytes().iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn epc_of(bits: u128) -> Epc {
    Epc::new(&bits.to_be_bytes()[4..]).expect("six whole words")
}
