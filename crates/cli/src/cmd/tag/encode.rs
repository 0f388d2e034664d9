use std::num::{NonZeroU16, NonZeroU64};
use std::time::Duration;

use anyhow::ensure;
use tagvouch_auth::Scheme;
use tagvouch_gen2::EpcPrefix;
use tagvouch_gen2::gs1::Product;
use tagvouch_reader::Connection;
use tagvouch_reader::tag::{Encoded, Encoding, Line, LineNews};
use tagvouch_text::duration;

use super::making::{self, Making};
use crate::args::{OneReader, RadioFlags, SiteArg};
use crate::terminal::{counted, json_line, note, out, warn};
use crate::{BadUsage, interrupt};

/// Give each blank that arrives the next serial of a GTIN, and provision it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tagvouch tag encode virtual:line --gtin 80614141123458 --prefix-length 7 --scheme aes-tam1 --count 3 --yes",
    mut_arg("llrp_version", |arg| arg.default_value("2.0"))
)]
pub(super) struct Args {
    /// The product's GTIN, with its check digit
    #[arg(long)]
    gtin: String,
    /// How many of its digits are the company prefix
    #[arg(long, value_name = "N")]
    prefix_length: u8,
    /// How the tags will prove themselves
    #[arg(long, value_parser = making::scheme())]
    scheme: &'static dyn Scheme,
    /// Stop when this many are done
    #[arg(long, value_name = "N")]
    count: NonZeroU64,
    /// The SGTIN's filter value: 1 for a retail item, 2 for a case, 0 for anything else
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(..=7))]
    filter: u8,
    /// Give no serial below this one, as when lower ones were used elsewhere
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(..=Product::LAST_SERIAL))]
    first_serial: u64,
    /// Take only tags whose EPC starts so for blanks [default: any without a GS1 or ISO identifier]
    #[arg(long, value_name = "HEX")]
    blank: Vec<EpcPrefix>,
    /// Pulse this output of the reader for each tag that is done
    #[arg(long, value_name = "PORT")]
    pass_gpo: Option<NonZeroU16>,
    /// Pulse this output for each tag that is rejected, or leaves unfinished
    #[arg(long, value_name = "PORT")]
    reject_gpo: Option<NonZeroU16>,
    /// The length of a pulse
    #[arg(long, value_name = "TIME", default_value = "50ms", value_parser = duration::parse)]
    pulse: Duration,
    /// A tag that does not answer within this time has left
    #[arg(long, value_name = "TIME", default_value = "250ms", value_parser = duration::parse)]
    timeout: Duration,
    /// Give up when no blank has come for this long; 0 waits for ever
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration::parse)]
    wait: Duration,
    #[command(flatten)]
    making: Making,
    #[command(flatten)]
    reader: OneReader,
    #[command(flatten)]
    radio: RadioFlags,
}

/// Prints a line's news.
struct Log {
    json: bool,
    /// Whether a tag that stays unlocked is still worth a note.
    expects_locks: bool,
    rejected: u64,
}

impl Args {
    pub(super) async fn run(self, site: &SiteArg, json: bool) -> anyhow::Result<()> {
        let product = Product::new(&self.gtin, self.prefix_length, self.filter)?;
        let has_two_outputs = self.pass_gpo.is_none() || self.pass_gpo != self.reject_gpo;
        ensure!(has_two_outputs, BadUsage::new("--pass-gpo and --reject-gpo must be two outputs"));
        let count = self.count.get();
        let registry = site.registry()?;
        let wanted = self.making.confirmed(self.scheme, &self.reader, counted(count, "tag"))?;
        let mut log = Log { json, expects_locks: wanted.lock.is_some(), rejected: 0 };
        let encoding = Encoding {
            first_serial: self.first_serial,
            blanks: self.blank,
            radio: self.radio.0.radio(),
            timeout: self.timeout,
            wait: self.wait,
            pass_output: self.pass_gpo.map(NonZeroU16::get),
            reject_output: self.reject_gpo.map(NonZeroU16::get),
            pulse: self.pulse,
            ..Encoding::new(product, wanted)
        };
        let work = async |connection: &mut Connection| {
            let mut line = Line::start(connection, registry, encoding).await?;
            let outcome = log.follow(&mut line, connection, count).await;
            line.finish(connection).await;
            let shown = log.show(line.take_news());
            note(format_args!("{} of {} done, {} rejected", line.done(), count, log.rejected));
            outcome.and(shown)
        };
        self.reader.with(site, work).await
    }
}

impl Log {
    /// Ctrl-C lets the present tag be finished.
    async fn follow(
        &mut self,
        line: &mut Line,
        connection: &mut Connection,
        count: u64,
    ) -> anyhow::Result<()> {
        let mut signalled = interrupt::signalled()?;
        while line.done() < count {
            ensure!(signalled.try_recv().is_err(), "interrupted");
            line.step(connection).await?;
            self.show(line.take_news())?;
        }
        Ok(())
    }

    fn show(&mut self, news: Vec<LineNews>) -> anyhow::Result<()> {
        for news in news {
            match news {
                LineNews::Tag(tag) => self.show_tag(&tag)?,
                LineNews::Left(Encoded { epc, reason, .. }) => warn(format_args!(
                    "{epc}: {}; it will be finished if it returns",
                    reason.unwrap_or_default()
                )),
                LineNews::NoBlank(epc) => {
                    note(format_args!(
                        "note: {epc} is left alone, as it is not a blank; see --blank"
                    ));
                }
            }
        }
        Ok(())
    }

    fn show_tag(&mut self, tag: &Encoded) -> std::io::Result<()> {
        self.rejected += u64::from(tag.reason.is_some());
        if tag.reason.is_none() && !tag.locked && std::mem::take(&mut self.expects_locks) {
            note(making::NOT_LOCKED);
        }
        if self.json {
            return out!("{}", json_line(&serde_json::json!(tag)));
        }
        let Encoded { epc, tid, result, chip, reason, .. } = tag;
        out!("{result:<8}  {epc}  {tid}  {}", reason.as_deref().or(*chip).unwrap_or("-"))
    }
}
