//! Verifies the tags at one reader for three seconds.

use std::time::Duration;

use tagvouch_gateway::{Event, Gateway, Site};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, site, reader] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: verify SITE READER".into());
    };
    let builder = Gateway::builder().site(Site::open(site.as_ref())?).reader(reader.parse()?);
    let mut gateway = builder.duration(Duration::from_secs(3)).verify().await?;
    while let Some(event) = gateway.next().await? {
        if let Event::Verifications(batch) = event {
            batch.iter().for_each(|one| println!("{} {}: {}", one.tag, one.verdict, one.reason));
        }
    }
    Ok(())
}
