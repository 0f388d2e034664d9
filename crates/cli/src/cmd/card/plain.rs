//! The application of Ratnadewi et al.: `read` and `write`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::json;
use tagvouch_card::Usage;
use tagvouch_card::plain::{self, Cipher, Transfer};
use tagvouch_text::hex;
use tagvouch_text::safe::for_terminal;
use zeroize::Zeroizing;

use super::Target;
use crate::args::{SiteArg, read_text};
use crate::terminal::{json_line, millis, named_values, out, warn};
use crate::{BadUsage, secret};

const FORM: &str = "\
The mode is ECB, and text and key are filled with zero bytes. This form has no integrity: blocks \
can be swapped or put back unnoticed, and a pull leaves it half written. `card put` has none of \
these faults.";

#[derive(clap::Args)]
struct Common {
    /// The first block, or an NTAG's first page; trailers are skipped
    #[arg(long, visible_alias = "start-block", value_name = "N", default_value_t = 4)]
    block: usize,
    /// aes128, des, 3des or none
    #[arg(long, value_name = "NAME", default_value = "aes128")]
    cipher: Cipher,
    /// A file with the ASCII key [default: $TAGVOUCH_CARD_KEY, or a prompt]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Read and decrypt text from numbered blocks
#[derive(clap::Args)]
#[command(after_help = format!("{FORM}\n\nExample:\n  tagvouch card read --block 4 --length 16"))]
pub(super) struct Read {
    /// How many bytes
    #[arg(long, value_name = "N", default_value_t = 16)]
    length: usize,
    #[command(flatten)]
    common: Common,
}

/// Encrypt text and write it to numbered blocks
#[derive(clap::Args)]
#[command(after_help = format!("{FORM}\n\nExample:\n  tagvouch card write --text 'Maranatha Univ' --log"))]
pub(super) struct Write {
    /// The text [default: standard input]
    #[arg(long)]
    text: Option<String>,
    /// Fill the text with zeros to this many bytes
    #[arg(long, value_name = "N")]
    length: Option<usize>,
    /// Write even over sealed records, an NDEF message or other data that this key cannot read
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    common: Common,
}

impl Common {
    fn key(&self) -> anyhow::Result<Zeroizing<String>> {
        match self.cipher {
            Cipher::None => return Ok(Zeroizing::default()),
            Cipher::Des => warn("DES has a 56-bit key, which can be found by search"),
            Cipher::TripleDes => {
                warn("3DES is withdrawn, and with 8 characters it is as weak as DES")
            }
            Cipher::Aes128 => {}
        }
        let ask = || secret::ask("Key", "set TAGVOUCH_CARD_KEY or add --key-file");
        secret::given("--key-file", self.key_file.as_deref(), "TAGVOUCH_CARD_KEY")?
            .map_or_else(ask, Ok)
    }

    fn report(&self, (transfer, usage): (Transfer, Usage)) -> anyhow::Result<()> {
        let (text, ciphertext) = (&transfer.text, hex::encode(&transfer.ciphertext));
        let cipher_us = 1e6 * transfer.cipher_time.as_secs_f64();
        let source = usage.source();
        if self.json {
            let line = json!({
                "text": text, "ciphertext": ciphertext, "apdus": usage.apdus, "cipher_us": cipher_us,
                "card_ms": usage.time.as_micros() as f64 / 1e3, "card_source": source,
            });
            return Ok(out!("{}", json_line(&line))?);
        }
        let rows = [
            ("Text", for_terminal(text).into()),
            ("Ciphertext", ciphertext),
            ("APDUs", usage.apdus.to_string()),
            ("Cipher time", format!("{cipher_us:.1} µs (measured)")),
            ("Card time", format!("{} ({source})", millis(usage.time))),
        ];
        Ok(out!("{}", named_values(rows))?)
    }
}

impl Read {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let (Self { length, common }, key) = (&self, self.common.key()?);
        common.report(target.timed(site, |card| {
            Ok(plain::read(card, common.block, *length, common.cipher, &key)?)
        })?)
    }
}

impl Write {
    pub(super) fn run(self, target: &Target, site: &SiteArg) -> anyhow::Result<()> {
        let (common, key) = (&self.common, self.common.key()?);
        let is_piped = self.text.is_none();
        let mut text = self.text.map_or_else(|| read_text(Path::new("-")), Ok)?.into_bytes();
        // Most likely the command before the pipe has failed, and --length would write zeros.
        ensure!(!(is_piped && text.is_empty()), "standard input gave no text");
        let length = self.length.unwrap_or(text.len());
        ensure!(
            text.len() <= length,
            BadUsage(format!("the text has {} bytes, more than --length", text.len()))
        );
        common.report(target.timed(site, |card| {
            // A length that no card has must not be allocated.
            plain::units(card.kind(), common.block, length)?;
            text.resize(length, 0);
            Ok(plain::write(card, common.block, &text, common.cipher, &key, self.overwrite)?)
        })?)
    }
}
