use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tagvouch_link::{Link, LinkError, LinkInfo};
use tagvouch_llrp::client::{Client, ClientError, Event};
use tagvouch_llrp::types::{Body, CloseConnection};
use tagvouch_llrp::{Message, Request, Version};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{sleep_until, timeout};

use crate::Error;
use crate::foreign_specs::{SpecFile, default_spec_folder};

const READ_LEN: usize = 64 << 10;
/// More than any request, so only a reader that never reads can cause it.
const UNSENT_LIMIT: usize = 2 * tagvouch_llrp::MESSAGE_LIMIT;
/// How much may arrive while one reply is awaited. Past it, events are dropped and counted.
const HELD_LIMIT: usize = 24 << 20;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// An open link to a reader. Keepalives are answered whenever one of its methods is awaited.
pub struct Connection {
    link: Link,
    pub(crate) client: Client,
    buffer: Box<[u8]>,
    /// Events that arrived while a reply was awaited.
    held: VecDeque<Event>,
    held_len: usize,
    pub(crate) dropped_events: u64,
    /// How long the last reply took.
    pub(crate) round_trip: Duration,
    /// Where other software's specs are kept. `None` if they are not worth keeping.
    pub(crate) spec_file: Option<SpecFile>,
    /// While the reader is cleared for a job: the requests that put those specs back.
    pub(crate) aside: Option<Vec<Body>>,
    pub(crate) warnings: Vec<String>,
    /// The AccessSpecID of the latest job on a tag.
    pub(crate) last_spec_id: Option<u32>,
}

impl Connection {
    /// Waits for the reader's greeting on a link that either end has dialled, and settles the
    /// version.
    pub async fn open(link: Link, highest: Version) -> Result<Self, Error> {
        let mut connection = Self::new(link, highest);
        connection.greet().await.map(|()| connection)
    }

    pub(crate) fn new(link: Link, highest: Version) -> Self {
        let (client, buffer) = (Client::new(Instant::now(), highest), vec![0; READ_LEN].into());
        let spec_file = Some(SpecFile::new(default_spec_folder(), &link.info().peer.to_string()));
        Self {
            link,
            client,
            buffer,
            held: VecDeque::new(),
            held_len: 0,
            dropped_events: 0,
            round_trip: Duration::ZERO,
            spec_file,
            aside: None,
            warnings: Vec::new(),
            last_spec_id: None,
        }
    }

    pub(crate) async fn greet(&mut self) -> Result<(), Error> {
        loop {
            match self.receive().await {
                Ok(Event::Ready) => return Ok(()),
                Ok(event) => self.hold(event),
                Err(Error::Protocol(ClientError::NoGreeting)) if self.link().tls.is_none() => {
                    return Err(Error::NoPlainGreeting);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Who is at the other end, and how the link is secured.
    pub fn link(&self) -> &LinkInfo {
        self.link.info()
    }

    pub fn version(&self) -> Version {
        self.client.version()
    }

    /// Sends a request and returns its reply. A status other than success is an error.
    pub async fn request<R: Request>(&mut self, request: R) -> Result<R::Reply, Error> {
        let reply = self.command(request.into()).await?.and_then(R::reply_in);
        reply.ok_or_else(|| Error::Unsupported("the reader gave an error without a cause".into()))
    }

    /// As [`request`](Self::request), for a message of any type.
    pub(crate) async fn command(&mut self, body: Body) -> Result<Option<Body>, Error> {
        let request = body.name();
        self.exchange(body).await?.map(|reply| accepted(request, reply.body)).transpose()
    }

    /// Sends something that a reader may lack, and says whether it was accepted.
    pub(crate) async fn attempt(&mut self, body: impl Into<Body>) -> Result<bool, Error> {
        match self.command(body.into()).await {
            Err(error) if error.ends_link() => Err(error),
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// Sends any message and returns its reply, whatever its status, if its type has a reply.
    pub async fn exchange(&mut self, body: Body) -> Result<Option<Message>, Error> {
        let asked = Instant::now();
        let Some(id) = self.client.send(asked, body)? else { return Ok(None) };
        loop {
            match self.receive().await? {
                Event::Reply(answered, reply) if answered == id => {
                    self.round_trip = asked.elapsed();
                    return reply.map(|message| Some(*message)).map_err(Error::BadReply);
                }
                event => self.hold(event),
            }
        }
    }

    /// The next reply to a message that was given to the client directly, and that message's ID.
    pub(crate) async fn next_reply(&mut self) -> Result<(u32, Result<Body, Error>), Error> {
        loop {
            match self.receive().await? {
                Event::Reply(id, reply) => {
                    return Ok((id, reply.map(|message| message.body).map_err(Error::BadReply)));
                }
                event => self.hold(event),
            }
        }
    }

    /// The next report, notification or stray message. It is safe to cancel.
    pub async fn next_event(&mut self) -> Result<Event, Error> {
        match self.take_held() {
            Some(event) => Ok(event),
            None => self.receive().await,
        }
    }

    /// The next event, if it has arrived already.
    pub(crate) fn try_event(&mut self) -> Result<Option<Event>, Error> {
        match self.take_held() {
            Some(event) => Ok(Some(event)),
            None => Ok(self.client.poll_event(Instant::now())?),
        }
    }

    pub(crate) fn take_held(&mut self) -> Option<Event> {
        self.held.pop_front().inspect(|event| self.held_len -= weight(event))
    }

    /// Keeps the link alive without reading from it.
    pub(crate) async fn stay_deaf(&mut self) -> Result<(), Error> {
        self.client.handle_deafness(Instant::now())?;
        poll_fn(|cx| {
            self.write_what_fits(cx);
            Poll::Ready(Ok(()))
        })
        .await
    }

    /// What an operator should hear of, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Puts back any specs that were set aside, and takes leave of the reader. Gives the last
    /// [warnings](Self::take_warnings).
    pub async fn close(mut self) -> Vec<String> {
        self.put_specs_back().await;
        let patience = CLOSE_TIMEOUT + self.round_trip;
        let farewell = async {
            let _ = self.request(CloseConnection::default()).await;
            let _ = self.link.shutdown().await;
        };
        let _ = timeout(patience, farewell).await;
        self.warnings
    }

    fn hold(&mut self, event: Event) {
        if self.held_len > HELD_LIMIT {
            self.dropped_events += 1;
            return;
        }
        self.held_len += weight(&event);
        self.held.push_back(event);
    }

    async fn receive(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.client.poll_event(Instant::now())? {
                return Ok(event);
            }
            let deadline = self.client.poll_timeout();
            tokio::select! {
                biased;
                read = poll_fn(|cx| self.poll_transfer(cx)) => read?,
                () = until(deadline) => {}
            }
        }
    }

    /// Writes what it can, and is ready once it has read something.
    fn poll_transfer(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Error>> {
        self.write_what_fits(cx);
        if self.client.unsent().len() > UNSENT_LIMIT {
            return Poll::Ready(Err(Error::Unread));
        }
        let mut read = ReadBuf::new(&mut self.buffer);
        ready!(Pin::new(&mut self.link).poll_read(cx, &mut read)).map_err(LinkError::from)?;
        if read.filled().is_empty() {
            return Poll::Ready(Err(ClientError::Closed.into()));
        }
        self.client.handle_bytes(Instant::now(), read.filled());
        Poll::Ready(Ok(()))
    }

    /// A failed write is left for reading to discover, so that reports still in the socket are kept.
    fn write_what_fits(&mut self, cx: &mut Context<'_>) {
        while !self.client.unsent().is_empty() {
            match Pin::new(&mut self.link).poll_write(cx, self.client.unsent()) {
                Poll::Ready(Ok(count @ 1..)) => self.client.handle_sent(count),
                Poll::Ready(_) => self.client.handle_sent(usize::MAX),
                Poll::Pending => return,
            }
        }
        let _ = Pin::new(&mut self.link).poll_flush(cx);
    }
}

/// The reply, unless its status is an error.
pub(crate) fn accepted(request: &'static str, reply: Body) -> Result<Body, Error> {
    match reply.status().filter(|status| !status.is_success()) {
        Some(status) => Err(Error::Refused { request, status: status.clone().into() }),
        None => Ok(reply),
    }
}

/// Sleeps until the deadline, or for ever if there is none.
pub(crate) async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

/// Roughly the memory that an event takes.
fn weight(event: &Event) -> usize {
    match event {
        Event::Report(report) => 64 + report.body().len(),
        _ => 4096,
    }
}
