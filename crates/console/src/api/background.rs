//! What keeps the console's view current. Each has its own pace, so that a slow disk or database
//! holds up no other.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{App, dock};

const PERIOD: Duration = Duration::from_millis(100);

pub(crate) fn start(app: &Arc<App>) {
    // An error has ended the named tokens' streams, and each request says so.
    repeat(app, |app| drop(app.named.refresh()));
    repeat(app, |app| {
        let mut summariser = app.summariser.lock();
        summariser.refresh();
        app.summary.send_replace(summariser.summary.clone());
    });
    repeat(app, |app| *app.dock.lock() = dock::to_json(app).to_string().into());
}

fn repeat(app: &Arc<App>, job: fn(&App)) {
    let (app, stop) = (app.clone(), app.stop.clone());
    tokio::spawn(stop.run_until_cancelled_owned(async move {
        loop {
            let app = app.clone();
            let _ = tokio::task::spawn_blocking(move || job(&app)).await;
            sleep(PERIOD).await;
        }
    }));
}
