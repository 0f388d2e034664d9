//! Connections: how many there may be, and how slow.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tagvouch_link::Https;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::addresses::{Proxies, subscriber};

/// Three listeners stay under the usual limit of 1,024 open files, which the readers' links share.
const MOST_CONNECTIONS: usize = 256;
const MOST_FROM_ONE_ADDRESS: usize = 64;
/// For the handshake, for a request's head, and between requests.
const HEAD_PATIENCE: Duration = Duration::from_secs(10);
/// For a client that has stopped reading, which HTTP's own timeouts do not cover.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
const MOST_HEAD_BYTES: usize = 32 << 10;
/// For the requests that are under way when the server stops.
const GRACE: Duration = Duration::from_secs(2);
/// The rest after the system fails to accept, as when it has run out of files.
const PAUSE: Duration = Duration::from_millis(100);

/// The addresses of a request's connection.
#[derive(Clone, Copy)]
pub struct Ends {
    pub peer: IpAddr,
    pub local: IpAddr,
}

/// Serves until `stop`. One of the `proxies` may have any share of the connections.
pub async fn serve(
    listener: TcpListener,
    https: Option<Https>,
    proxies: Proxies,
    router: Router,
    stop: CancellationToken,
) {
    let (mut tasks, mut peers) = (JoinSet::new(), HashMap::<task::Id, IpAddr>::new());
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        while let Some(ended) = tasks.try_join_next_with_id() {
            peers.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        }
        let Ok((stream, peer)) = accepted else {
            sleep(PAUSE).await;
            continue;
        };
        let Ok(local) = stream.local_addr() else { continue };
        let ends = Ends { peer: peer.ip().to_canonical(), local: local.ip().to_canonical() };
        let from_peer = peers.values().filter(|other| **other == subscriber(ends.peer)).count();
        let has_share = from_peer < MOST_FROM_ONE_ADDRESS || proxies.has(ends.peer);
        if peers.len() < MOST_CONNECTIONS && has_share {
            let connection = Connection { ends, router: router.clone(), stop: stop.clone() };
            let task = tasks.spawn(connection.accept(stream, https.clone()));
            peers.insert(task.id(), subscriber(ends.peer));
        }
    }
    drop(listener);
    let _ = timeout(GRACE, async { while tasks.join_next().await.is_some() {} }).await;
    tasks.shutdown().await;
}

struct Connection {
    ends: Ends,
    router: Router,
    stop: CancellationToken,
}

impl Connection {
    async fn accept(self, stream: TcpStream, https: Option<Https>) {
        let _ = stream.set_nodelay(true);
        let Some(https) = https else { return self.serve(stream).await };
        if let Ok(Ok(stream)) = timeout(HEAD_PATIENCE, https.accept(stream)).await {
            self.serve(stream).await;
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let Self { ends, router, stop } = self;
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(WRITE_PATIENCE));
        let router = TowerToHyperService::new(router);
        let service = service_fn(move |mut request| {
            request.extensions_mut().insert(ends);
            router.call(request)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_PATIENCE)
            .max_header_size(MOST_HEAD_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), service);
        let mut connection = std::pin::pin!(connection);
        // A connection that fails concerns only its client.
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
