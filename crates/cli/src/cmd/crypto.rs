use serde_json::json;
use tagvouch_crypto::{Algorithm, Task};
use tagvouch_sim::EngineKind;
use tagvouch_text::hex;

use crate::args::hex_bytes;
use crate::terminal::{json_line, note, out, warn};

const AFTER_HELP: &str = "\
The algorithms are aes128, aes192, aes256, present80, hummingbird, hummingbird-compact, \
hummingbird2, md5, sha1, sha256, sha512, ascon-aead128 and ascon-hash256. Block ciphers take whole \
blocks, each on its own. Hummingbird's hex is its 16-bit words, high digit first.

This is for study: other users of the machine can see a key on the command line.

Examples:
  tagvouch crypto sha256 --input 616263
  tagvouch crypto present80 --key 00000000000000000000 --input 0000000000000000 --engine marc4";

/// Compute one primitive, on the host or in a simulated tag's firmware
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The cipher or hash
    algorithm: Algorithm,
    /// The plaintext, ciphertext or message
    #[arg(long, value_name = "HEX", value_parser = hex_bytes)]
    input: Box<[u8]>,
    /// A cipher's key
    #[arg(long, value_name = "HEX", value_parser = hex_bytes)]
    key: Option<Box<[u8]>>,
    /// The nonce of Hummingbird or Ascon
    #[arg(long, value_name = "HEX", value_parser = hex_bytes)]
    nonce: Option<Box<[u8]>>,
    /// Run the cipher backwards
    #[arg(long)]
    decrypt: bool,
    /// What computes: native, avr or marc4
    #[arg(long, value_name = "NAME", default_value = "native")]
    engine: EngineKind,
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let Self { algorithm, engine, .. } = self;
        let mut task = Task::new(algorithm, &self.input);
        task.key = self.key.as_deref().unwrap_or_default();
        task.nonce = self.nonce.as_deref().unwrap_or_default();
        task.decrypt = self.decrypt;
        let computed = engine.engine().run(&task)?;
        if let Some(weakness) = algorithm.weakness() {
            warn(format_args!("{algorithm} is broken: {weakness}"));
        }
        let output = hex::encode(&computed.output);
        if self.json {
            let mut line = json!({"algorithm": algorithm.name(), "engine": engine.to_string(), "output": output});
            if let Some(cycles) = computed.cycles {
                line["cycles"] = cycles.into();
            }
            return Ok(out!("{}", json_line(&line))?);
        }
        out!("{output}")?;
        if let Some(cycles) = computed.cycles {
            note(format_args!("{cycles} cycles on the simulated {engine}, key set-up included"));
        }
        Ok(())
    }
}
