mod encode;
mod identify;
mod making;
mod target;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use tagvouch_auth::Scheme;
use tagvouch_gen2::{Bank, Epc, LockField, LockState};
use tagvouch_reader::tag::{Provisioned, Tag};
use tagvouch_text::hex;

use crate::BadUsage;
use crate::args::{SiteArg, read_text};
use crate::terminal::{confirm, counted, note, outcome, warn};
use making::Making;
use target::Target;

/// Identify, read, change and encode tags
#[derive(clap::Args)]
#[command(after_help = "Example:\n  \
    tagvouch tag read virtual: --epc 3066C4409047E140075BCD15 --bank tid")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print a JSON object for each tag
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    Identify(identify::Args),
    Encode(encode::Args),
    /// Print words of a memory bank as hex
    #[command(
        after_help = "Example:\n  tagvouch tag read virtual: --epc 3066C4409047E140075BCD15 --bank tid"
    )]
    Read {
        #[command(flatten)]
        place: Place,
        /// How many 16-bit words; 0 reads to the end of the bank
        #[arg(long, value_name = "N", default_value_t = 0)]
        words: u16,
        #[command(flatten)]
        target: Target,
    },
    /// Write words to a memory bank, and read them back
    #[command(
        after_help = "Example:\n  tagvouch tag write virtual: --epc 3066C4409047E140075BCD15 --data CAFE0001"
    )]
    Write {
        #[command(flatten)]
        place: Place,
        /// The words as hex, or - to take them from standard input, as you should for passwords
        #[arg(long, value_name = "HEX", value_parser = hex_or_dash)]
        data: String,
        #[command(flatten)]
        target: Target,
    },
    /// Give the tag another EPC, of any length that it has room for
    #[command(
        after_help = "Example:\n  tagvouch tag set-epc virtual: --epc 3066C4409047E140075BCD15 --new-epc ABCD0001"
    )]
    SetEpc {
        /// The EPC to give it. A provisioned tag's MAC and passwords follow its EPC: provision it anew
        #[arg(long, value_name = "HEX", conflicts_with = "site_passwords")]
        new_epc: Epc,
        #[command(flatten)]
        target: Target,
    },
    /// Lock or unlock memory banks and passwords
    #[command(
        after_help = "Example:\n  tagvouch tag lock virtual: --epc 3066C4409047E140075BCD15 --fields epc,user"
    )]
    Lock {
        /// What to lock: banks against writing, passwords against reading too
        #[arg(long, value_enum, value_delimiter = ',', required = true, ignore_case = true)]
        #[arg(value_parser = lock_field())]
        fields: Vec<LockField>,
        /// Unlock them
        #[arg(long)]
        unlock: bool,
        /// Make it so for ever
        #[arg(long)]
        permanent: bool,
        /// Do not ask before --permanent
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Silence the tag for ever
    #[command(
        after_help = "Example:\n  tagvouch tag kill llrp://192.0.2.10 --epc 3066C4409047E140075BCD15 --kill-password-file kill.txt"
    )]
    Kill {
        /// A file with the kill password as 8 hex digits [default: $TAGVOUCH_KILL_PASSWORD]
        #[arg(long, value_name = "FILE", conflicts_with = "site_passwords")]
        kill_password_file: Option<PathBuf>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Write one tag's EPC and its MAC or key, lock it, and enrol it
    #[command(
        mut_arg("llrp_version", |arg| arg.default_value_if("scheme", "aes-tam1", "2.0")),
        after_help = "Example:\n  tagvouch tag provision virtual: --epc 3034257BF7194E4000001A85 --label 'Pump 8'"
    )]
    Provision {
        /// The EPC to give it [default: the one that it has]
        #[arg(long, value_name = "HEX")]
        new_epc: Option<Epc>,
        /// How it will prove itself
        #[arg(long, default_value = "tid-mac", value_parser = making::scheme())]
        scheme: &'static dyn Scheme,
        #[command(flatten)]
        making: Making,
        /// Take the place of another chip that is enrolled under that EPC
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Place {
    /// reserved, epc, tid or user
    #[arg(long, default_value = "user")]
    bank: Bank,
    /// The first 16-bit word, from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    start: u16,
}

fn lock_field() -> impl TypedValueParser<Value = LockField> {
    let names = PossibleValuesParser::new(LockField::ALL.map(LockField::name));
    names.try_map(|name| LockField::named(&name).ok_or("there is no such field"))
}

impl Args {
    pub(crate) async fn run(self, site: &SiteArg) -> anyhow::Result<()> {
        let (sentence, fields) = match self.command {
            Command::Identify(args) => return args.run(site, self.json).await,
            Command::Encode(args) => return args.run(site, self.json).await,
            Command::Read { place: Place { bank, start }, words, target } => {
                let read = target.with(site, async |mut tag| tag.read(bank, start, words).await);
                let data = hex::encode(&read.await?);
                let (epc, bank) = (target.tag.epc.to_string(), bank.to_string());
                (data.clone(), json!({"epc": epc, "bank": bank, "start": start, "data": data}))
            }
            Command::Write { place: Place { bank, start }, data, target } => {
                let text = if data == "-" { read_text(data.as_ref())? } else { data };
                let data = hex::decode(&text).context("--data")?;
                target.with(site, async |mut tag| tag.write(bank, start, &data).await).await?;
                let (epc, bank) = (target.tag.epc.to_string(), bank.to_string());
                let words = data.len() as u64 / 2;
                let written = counted(words, "word");
                (
                    format!("Wrote {written} to the {bank} bank, and read it back."),
                    // Not the data, which may be a password.
                    json!({"epc": epc, "bank": bank, "start": start, "words": words}),
                )
            }
            Command::SetEpc { new_epc, target } => {
                target.with(site, async |mut tag| tag.set_epc(new_epc).await).await?;
                (format!("The tag now answers as {new_epc}."), json!({"epc": new_epc.to_string()}))
            }
            Command::Lock { fields, unlock, permanent, yes, target } => {
                let verb = if unlock { "unlock" } else { "lock" };
                let epc = target.tag.epc.to_string();
                confirm(&format!("{verb} that memory of {epc} for ever"), yes || !permanent)?;
                let state = LockState::new(!unlock, permanent);
                let changes = Vec::from_iter(fields.iter().map(|field| (*field, state)));
                let lock =
                    async |mut tag: Tag<'_>| tag.lock(&changes).await.map(|()| tag.has_password());
                let has_password = target.with(site, lock).await?;
                if state == LockState::Locked && !has_password {
                    warn(
                        "the tag's access password is zero, so anyone can still write to it; set one in words 2 and 3 of the reserved bank",
                    );
                }
                let fields = Vec::from_iter(fields.iter().map(|field| field.name()));
                (
                    format!("The tag confirmed the {verb}."),
                    json!({"epc": epc, "fields": fields, "locked": !unlock, "permanent": permanent}),
                )
            }
            Command::Kill { kill_password_file, yes, target } => {
                let password = target.kill_password(site, kill_password_file.as_deref())?;
                ensure!(
                    password(&[]) != 0,
                    BadUsage::new(
                        "give a kill password other than zero, with --kill-password-file, \
                         TAGVOUCH_KILL_PASSWORD or --site-passwords"
                    )
                );
                confirm(&format!("kill the tag {}", target.tag.epc), yes)?;
                let kill = async |tag: Tag<'_>| {
                    let password = password(tag.tid());
                    tag.kill(password).await
                };
                target.with(site, kill).await?;
                (format!("Killed {}.", target.tag.epc), json!({"epc": target.tag.epc.to_string()}))
            }
            Command::Provision { new_epc, scheme, making, replace, target } => {
                let registry = site.registry()?;
                let mut wanted = making.confirmed(scheme, &target.reader, target.tag.epc)?;
                wanted.epc = new_epc;
                wanted.replace = replace;
                let provisioned =
                    target.with(site, async |mut tag| tag.provision(&registry, &wanted).await);
                let Provisioned { epc, tid, scheme, is_locked, .. } = provisioned.await?;
                if !is_locked && wanted.lock.is_some() {
                    note(making::NOT_LOCKED);
                }
                let (epc, scheme, tid) = (epc.to_string(), scheme.name(), hex::encode(&tid));
                (
                    format!("Enrolled {epc} for {scheme}, with the TID {tid}."),
                    json!({"epc": epc, "scheme": scheme, "tid": tid}),
                )
            }
        };
        Ok(outcome(self.json, sentence, &fields)?)
    }
}

/// A dash passes as hex, being one of its separators.
fn hex_or_dash(text: &str) -> Result<String, hex::HexError> {
    hex::decode(text).map(|_| text.into())
}
