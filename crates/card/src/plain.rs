//! The application of Ratnadewi et al., "Implementation and performance analysis of AES-128
//! cryptography method in an NFC-based communication system": text, encrypted block by block, at a
//! place that the user chooses.
//!
//! The paper names no mode or padding. We use ECB, and fill text and key with zero bytes. **This
//! form has no integrity**, shows which blocks are equal, and can be left half written; prefer
//! [`records`](crate::records).

use std::time::{Duration, Instant};

use aes::Aes128;
use aes::cipher::{Block, BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use des::{Des, TdesEde3};
use strum::{EnumString, IntoStaticStr, VariantNames};
use zeroize::Zeroizing;

use crate::card::allowed;
use crate::records::Records;
use crate::{BLOCK, Card, Error, Kind, RequestError, ndef};

/// Text that was written or read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transfer {
    /// The text, without the zeros at its end. Untrusted.
    pub text: String,
    /// What the card holds.
    pub ciphertext: Vec<u8>,
    /// How long the cipher took, as measured.
    pub cipher_time: Duration,
}

impl Transfer {
    fn new(text: &[u8], ciphertext: Vec<u8>, cipher_time: Duration) -> Self {
        let text = String::from_utf8_lossy(text).trim_end_matches('\0').into();
        Self { text, ciphertext, cipher_time }
    }
}

/// Reads and decrypts `length` bytes from unit `start` on. A wrong key nearly always gives
/// [`Error::NotText`].
pub fn read(
    card: &mut Card,
    start: usize,
    length: usize,
    cipher: Cipher,
    key: &str,
) -> Result<Transfer, Error> {
    let ciphertext = card.read(&units(card.kind(), start, length)?)?;
    let began = Instant::now();
    let (text, time) = (cipher.decrypt(key, &ciphertext)?, began.elapsed());
    if cipher != Cipher::None && whole_characters(&text).is_none() {
        return Err(Error::NotText);
    }
    Ok(Transfer::new(&text[..length], ciphertext, time))
}

/// Encrypts the text, writes it from unit `start` on, and reads it back. Nothing is written unless
/// the card allows it all.
///
/// It replaces blank units, and text that this cipher and key can read. Anything else there, and a
/// card with sealed records, is refused unless `overwrite` is set.
pub fn write(
    card: &mut Card,
    start: usize,
    text: &[u8],
    cipher: Cipher,
    key: &str,
    overwrite: bool,
) -> Result<Transfer, Error> {
    let units = units(card.kind(), start, text.len())?;
    let began = Instant::now();
    let (ciphertext, time) = (cipher.encrypt(key, text)?, began.elapsed());
    card.check_writable(&units)?;
    if !overwrite {
        check_nothing_is_lost(card, &units, cipher, key)?;
    }
    card.write(&units, &ciphertext)?;
    Ok(Transfer::new(text, ciphertext, time))
}

fn check_nothing_is_lost(
    card: &mut Card,
    units: &[usize],
    cipher: Cipher,
    key: &str,
) -> Result<(), Error> {
    if allowed(Records::sealed_with(card))?.flatten().is_some() {
        return Err(Error::WouldDestroy("sealed records"));
    }
    let kind = card.kind();
    let is_replaceable = |block: &[u8]| {
        block.iter().all(|byte| *byte == 0)
            || cipher.decrypt(key, block).is_ok_and(|text| is_text(&text))
    };
    // If it is shut, that sector is another application's, and this write cannot reach it.
    let start =
        allowed(card.read(&self::units(kind, kind.first_unit(), BLOCK)?))?.unwrap_or_default();
    let position =
        kind.data_units_from(kind.first_unit()).iter().position(|unit| *unit == units[0]);
    let offset = position.map(|position| position * kind.unit_len());
    // The middle of a message can look like text, and our own ciphertext like the start of one.
    let message_end = ndef::tlv::message_end(&start).filter(|_| !is_replaceable(&start));
    if offset.zip(message_end).is_some_and(|(offset, end)| offset < end) {
        return Err(Error::WouldDestroy("an NDEF message, such as a link"));
    }
    let mut held = card.read(units)?;
    if let Some(offset) = offset.filter(|_| kind.is_factory_data(&start)) {
        held[..BLOCK.saturating_sub(offset)].fill(0);
    }
    match held.chunks(BLOCK).position(|block| !is_replaceable(block)) {
        Some(block) => Err(Error::OtherData(kind.place(units[block * BLOCK / kind.unit_len()]))),
        None => Ok(()),
    }
}

/// Whether a block holds what a person might have typed, and then only zeros.
fn is_text(block: &[u8]) -> bool {
    whole_characters(block).is_some_and(|text| {
        text.trim_end_matches('\0').chars().all(|it| !it.is_control() || it.is_ascii_whitespace())
    })
}

/// The bytes as UTF-8, without a character that the edge of a block has cut in two.
fn whole_characters(bytes: &[u8]) -> Option<&str> {
    let is_continuation = |byte: &&u8| (0x80..0xC0).contains(*byte);
    let bytes = &bytes[bytes.iter().take(3).take_while(is_continuation).count()..];
    match str::from_utf8(bytes) {
        Err(cut) if cut.error_len().is_none() => str::from_utf8(&bytes[..cut.valid_up_to()]).ok(),
        text => text.ok(),
    }
}

/// The ciphers that the paper compares.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = RequestError, parse_err_fn = RequestError::unknown_name::<Self>)]
pub enum Cipher {
    /// AES-128, with a key of up to 16 characters.
    Aes128,
    /// DES, with up to 8. Its 56 bits can be searched.
    Des,
    /// Triple DES (encrypt, decrypt, encrypt) with up to 24. With 9 to 16 it is the two-key form.
    #[strum(serialize = "3des")]
    TripleDes,
    None,
}

impl Cipher {
    /// The most characters in a key.
    pub fn key_len(self) -> usize {
        [16, 8, 24, 0][self as usize]
    }

    /// Fills the text with zeros to a multiple of 16 bytes, and encrypts it.
    pub fn encrypt(self, key: &str, text: &[u8]) -> Result<Vec<u8>, Error> {
        self.apply(key, text, true)
    }

    /// Decrypts, and leaves the filling in place. A wrong key gives nonsense, not an error.
    pub fn decrypt(self, key: &str, ciphertext: &[u8]) -> Result<Vec<u8>, Error> {
        self.apply(key, ciphertext, false)
    }

    fn apply(self, key: &str, input: &[u8], encrypts: bool) -> Result<Vec<u8>, Error> {
        let most = self.key_len();
        if self != Self::None && !(key.is_ascii() && (1..=most).contains(&key.len())) {
            return Err(RequestError::CipherKey { cipher: self.into(), most }.into());
        }
        let mut filled = Zeroizing::new([0; 24]);
        filled.iter_mut().zip(key.bytes()).for_each(|(slot, byte)| *slot = byte);
        if key.len() <= 16 {
            filled.copy_within(..8, 16);
        }
        let mut bytes = input.to_vec();
        bytes.resize(input.len().next_multiple_of(BLOCK), 0);
        match self {
            Self::Aes128 => ecb::<Aes128>(&filled[..most], &mut bytes, encrypts),
            Self::Des => ecb::<Des>(&filled[..most], &mut bytes, encrypts),
            Self::TripleDes => ecb::<TdesEde3>(&filled[..most], &mut bytes, encrypts),
            Self::None => {}
        }
        Ok(bytes)
    }
}

fn ecb<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt>(
    key: &[u8],
    bytes: &mut [u8],
    encrypts: bool,
) {
    let cipher = C::new_from_slice(key).expect("the key was filled to the cipher's length");
    let (blocks, _) = Block::<C>::slice_as_chunks_mut(bytes);
    if encrypts { cipher.encrypt_blocks(blocks) } else { cipher.decrypt_blocks(blocks) }
}

/// The data units that hold `length` bytes, filled to a multiple of 16, from `start` on.
pub fn units(kind: Kind, start: usize, length: usize) -> Result<Vec<usize>, Error> {
    kind.check_data(start)?;
    let units = kind.data_units_from(start);
    let room = units.len() * kind.unit_len() / BLOCK * BLOCK;
    if !(1..=room).contains(&length) {
        let place = kind.place(start);
        return Err(RequestError::TextLength { kind: kind.title, place, room, length }.into());
    }
    Ok(units[..length.next_multiple_of(BLOCK) / kind.unit_len()].into())
}
