use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tagvouch_link::{Address, Dialer};
use tagvouch_llrp::Version;

use crate::foreign_specs::{SpecFile, default_spec_folder};
use crate::{Connection, Error};

/// How long a reader that dropped a link is given to notice, before the next one.
const REDIAL_PAUSE: Duration = Duration::from_millis(100);

/// A reader that we dial.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reader {
    /// What events call it.
    pub name: Arc<str>,
    pub address: Address,
    /// Whom to trust there, and what to present.
    pub dialer: Dialer,
    /// Whether it is a simulation. Its verdicts then say so, and change nothing that is stored.
    pub simulated: bool,
}

impl Reader {
    /// A reader named after its host, with the port if that is not the standard one.
    pub fn new(address: Address, dialer: Dialer) -> Self {
        let name = match (address.host(), address.port()) {
            (host, 5084 | 5085) => host.into(),
            (host, port) if host.contains(':') => format!("[{host}]:{port}").into(),
            (host, port) => format!("{host}:{port}").into(),
        };
        Self { name, address, dialer, simulated: false }
    }

    /// Connects, settling on the highest version of LLRP that the reader speaks, up to `highest`.
    pub async fn connect(&self, highest: Version) -> Result<Connection, Error> {
        self.connect_keeping_specs_in(default_spec_folder(), highest).await
    }

    pub(crate) async fn connect_keeping_specs_in(
        &self,
        folder: Option<PathBuf>,
        highest: Version,
    ) -> Result<Connection, Error> {
        let mut connection = self.open(highest).await?;
        let address = format!("{}:{}", self.address.host(), self.address.port());
        // A simulated reader ends with the command.
        connection.spec_file = (!self.simulated).then(|| SpecFile::new(folder, &address));
        Ok(connection)
    }

    async fn open(&self, highest: Version) -> Result<Connection, Error> {
        let mut connection = Connection::new(self.dialer.dial(&self.address).await?, highest);
        match connection.greet().await {
            // Some 1.0.1 readers hang up on a header of a later version.
            Err(_) if connection.client.is_negotiating() => {
                drop(connection);
                tokio::time::sleep(REDIAL_PAUSE).await;
                Connection::open(self.dialer.dial(&self.address).await?, Version::V1_0_1).await
            }
            greeted => greeted.map(|()| connection),
        }
    }
}
