//! Keeps every verdict in a file, and gives the counterfeits to a sink of the program's own.

use std::time::Duration;

use tagvouch_gateway::{Batch, Gateway, ReaderOptions, Sink, SinkError, Site, Verdict};

struct Alerts;

impl Sink for Alerts {
    async fn send(&mut self, batch: &Batch<'_>) -> Result<(), SinkError> {
        for event in batch.events()? {
            if event.verdict == Verdict::Counterfeit {
                println!("{} at {}: {}", event.tag, event.reader, event.reason);
            }
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, site, reader] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: own_sink SITE READER".into());
    };
    let mut options = ReaderOptions::default();
    options.retries = 5;
    options.set("filter", ["3066"])?;
    let mut gateway = Gateway::builder()
        .site(Site::open(site.as_ref())?)
        .reader(reader.parse()?)
        .options(options)
        .duration(Duration::from_secs(3))
        .sink("verdicts.jsonl")
        .custom_sink("alerts", Alerts)
        .verify()
        .await?;
    while gateway.next().await?.is_some() {}
    Ok(())
}
