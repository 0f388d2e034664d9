use std::time::Duration;

use tagvouch_emulator::Emulator;
use tagvouch_gateway::{Builder, Gateway, ReaderSpec};
use tagvouch_link::Address;
use tagvouch_model::Lines;
use tagvouch_text::duration;

/// What `inventory` and `verify` have in common.
#[derive(clap::Args)]
pub(crate) struct RunArgs {
    /// Each is [NAME=] llrps://host[:5085], llrp://host[:5084] or virtual:[SCENARIO]
    #[arg(value_name = "READER", required_unless_present = "listen")]
    pub(crate) readers: Vec<ReaderSpec>,
    /// Also take readers that dial in, on an address such as llrps://0.0.0.0:5085
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<Address>,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, short, value_name = "TIME", value_parser = duration::parse)]
    pub(crate) duration: Option<Duration>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Give up on a reader that was never reached after this long [default: the duration, or 10s]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    wait: Option<Duration>,
}

impl RunArgs {
    pub(crate) fn builder(&self) -> Builder {
        let builder = Gateway::builder()
            .readers(self.readers.clone())
            .duration(self.duration)
            .wait(self.wait)
            .simulator(&Emulator);
        match &self.listen {
            Some(address) => builder.listen(address.clone()),
            None => builder,
        }
    }

    /// The format for programs, if one was asked for.
    pub(crate) fn lines(&self) -> Option<Lines> {
        self.json.then(Lines::json).or(self.csv.then(Lines::csv))
    }
}
