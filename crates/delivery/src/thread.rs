use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::outbox::Outbox;

/// How long a thread that has been told to stop may stay in a call to the disk.
const GRACE: Duration = Duration::from_secs(10);

/// A thread whose end can be awaited.
#[derive(Debug, Default)]
pub(crate) struct Thread(CancellationToken);

impl Thread {
    pub(crate) fn start(
        &self,
        name: &str,
        outbox: &Arc<Outbox>,
        job: impl FnOnce(&Outbox) + Send + 'static,
    ) -> Result<(), Error> {
        let (shared, guard) = (outbox.clone(), self.0.clone().drop_guard());
        let spawned = std::thread::Builder::new().name(name.into()).spawn(move || {
            job(&shared);
            drop((shared, guard));
        });
        spawned.map(drop).map_err(Error::at(&outbox.folder.0))
    }

    pub(crate) async fn ended(&self) -> bool {
        timeout(GRACE, self.0.cancelled()).await.is_ok()
    }
}
