//! A pulse on one of the reader's outputs for each tag.

use std::time::{Duration, Instant};

use crate::{Connection, Error};

pub(super) struct Outputs {
    pulse: Duration,
    /// The port that is high, and until when.
    high: Option<(u16, Instant)>,
}

impl Outputs {
    pub(super) fn new(pulse: Duration) -> Self {
        Self { pulse, high: None }
    }

    /// Ends any earlier pulse first, so that each tag has an edge and the two are never both high.
    pub(super) async fn raise(
        &mut self,
        connection: &mut Connection,
        port: Option<u16>,
    ) -> Result<(), Error> {
        self.lower(connection).await?;
        if let Some(port) = port {
            connection.set_outputs(&[(port, true)]).await?;
            self.high = Some((port, Instant::now() + self.pulse));
        }
        Ok(())
    }

    pub(super) async fn lower(&mut self, connection: &mut Connection) -> Result<(), Error> {
        match self.high.take() {
            Some((port, _)) => connection.set_outputs(&[(port, false)]).await,
            None => Ok(()),
        }
    }

    /// What is left of the present pulse.
    pub(super) fn time_left(&self) -> Option<Duration> {
        self.high.map(|(_, until)| until.saturating_duration_since(Instant::now()))
    }
}
