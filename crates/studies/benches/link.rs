//! What the product's links cost beside a bare handshake, and beside plain TCP.
//!
//! Figures are CPU time of the one thread that runs both ends, which other programs disturb less than they do the
//! clock. The two sides of each ratio take turns, and the median of the rounds is shown.

use std::error::Error;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use cpu_time::ThreadTime;
use rustls::client::Resumption;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, Connection, HandshakeKind, RootCertStore, ServerConfig,
    ServerConnection,
};
use tagvouch_emulator::{Endpoint, VirtualReader};
use tagvouch_link::{Dialer, Role, TlsSettings};
use tagvouch_llrp::Version;
use tagvouch_reader::{Event, Reader, Run, RunOptions, Source};
use tagvouch_report::stats::median;
use tagvouch_sim::Scenario;
use tagvouch_site::Site;
use tagvouch_testkit::bench::show;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 15;
/// A shared machine changes its pace within a second, so the turns are short and many.
const HANDSHAKE_ROUNDS: usize = 150;
const HANDSHAKES: u32 = 8;
const TAG_REPORTS: u32 = 150_000;
const MOST_CONNECTION_RATIO: f64 = 1.3;
const LEAST_THROUGHPUT_RATIO: f64 = 0.85;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let site = Site::init(folder.path(), &[])?;
    let (client, reader) = (site.tls(Role::Client), site.tls(Role::Reader));

    let (bare, secure) = (Bare::new(&client, &reader)?, start(Some(&reader), 0).await?);
    let [ours, theirs, ratio] = compare(
        HANDSHAKE_ROUNDS,
        async || connect(&secure, &client).await,
        async || bare.handshakes(),
    )
    .await?;
    println!("From dialling to the greeting, beside a bare rustls handshake over loopback");
    show("tagvouch, ms", 1e3 * ours, None);
    show("rustls, ms", 1e3 * theirs, None);
    show("times a bare handshake", ratio, Some(("<=", MOST_CONNECTION_RATIO)));

    let (secure, plain) = (start(Some(&reader), 1000).await?, start(None, 1000).await?);
    let dialer = Dialer::new(&client)?;
    for batch in [1, 100] {
        let read = async |reader| inventory(reader, &dialer, batch).await;
        let [plain, secure, ratio] =
            compare(ROUNDS, async || read(&plain).await, async || read(&secure).await).await?;
        println!("Tags in a CPU-second, {batch} a report");
        show("over TLS", 1.0 / secure, None);
        show("over plain TCP", 1.0 / plain, None);
        show(
            &format!("TLS over plain, {batch} a report"),
            ratio,
            Some((">=", LEAST_THROUGHPUT_RATIO)),
        );
    }
    Ok(())
}

/// The median seconds of each, and of the first's ratio to the second's.
async fn compare(
    count: usize,
    first: impl AsyncFn() -> Result<f64>,
    second: impl AsyncFn() -> Result<f64>,
) -> Result<[f64; 3]> {
    let mut rounds = Vec::new();
    for _ in 0..count {
        let (first, second) = (first().await?, second().await?);
        rounds.push([first, second, first / second]);
    }
    Ok([0, 1, 2].map(|part| median(&Vec::from_iter(rounds.iter().map(|round| round[part])))))
}

async fn start(tls: Option<&TlsSettings>, tags: usize) -> Result<VirtualReader> {
    let mut scenario = Scenario::default();
    scenario.real_time = false;
    scenario.fill(tags)?;
    Ok(VirtualReader::start(&scenario, None, Endpoint::loopback(tls).await?)?)
}

/// Seconds from dialling to the reader's greeting, with a full handshake.
async fn connect(reader: &VirtualReader, settings: &TlsSettings) -> Result<f64> {
    // A new dialer has no session to resume.
    let dialers: Vec<_> = (0..HANDSHAKES).map(|_| Dialer::new(settings)).collect();
    let mut spent = Duration::ZERO;
    for dialer in dialers {
        let reader = Reader::new(reader.address().clone(), dialer?);
        let start = ThreadTime::now();
        let connection = reader.connect(Version::V1_0_1).await?;
        spent += start.elapsed();
        assert!(connection.link().tls.as_ref().is_some_and(|tls| tls.mutual && !tls.resumed));
        connection.close().await;
        // The reader's end of this farewell must not be counted. Sleeping would let the processor go cold.
        for _ in 0..4 {
            tokio::task::yield_now().await;
        }
    }
    Ok((spent / HANDSHAKES).as_secs_f64())
}

/// Seconds for each tag, from the simulated air to the decoded report.
async fn inventory(reader: &VirtualReader, dialer: &Dialer, batch: u16) -> Result<f64> {
    let mut options = RunOptions::default();
    options.radio.report_every = NonZeroU16::try_from(batch)?;
    let source = Source::Dial(Reader::new(reader.address().clone(), dialer.clone()));
    let (mut run, mut start, mut tags) = (Run::inventory(vec![source], options), None, 0);
    while tags < TAG_REPORTS {
        if let Event::Reads(reads) = run.next().await.ok_or("the inventory ended early")? {
            match start {
                Some(_) => tags += reads.iter().len() as u32,
                None => start = Some(ThreadTime::now()),
            }
        }
    }
    let spent = start.ok_or("no tag was read")?.elapsed();
    run.stopper().stop();
    while run.next().await.is_some() {}
    Ok(spent.as_secs_f64() / f64::from(tags))
}

/// rustls with its own verifiers and the same certificates.
struct Bare(Arc<ClientConfig>, Arc<ServerConfig>);

impl Bare {
    fn new(client: &TlsSettings, reader: &TlsSettings) -> Result<Self> {
        let identity = |end: &TlsSettings| -> Result<_> {
            let (cert, key) = end.cert.as_ref().zip(end.key.as_ref()).ok_or("no certificate")?;
            Ok((vec![CertificateDer::from_pem_file(cert)?], PrivateKeyDer::from_pem_file(key)?))
        };
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(client.ca.as_ref().ok_or("no CA")?)?)?;
        let (client, reader) = (identity(client)?, identity(reader)?);
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let dialling = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots.clone());
        let mut dialling = dialling.with_client_auth_cert(client.0, client.1)?;
        dialling.resumption = Resumption::disabled();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let listening = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.build()?);
        Ok(Self(dialling.into(), listening.with_single_cert(reader.0, reader.1)?.into()))
    }

    /// Seconds for one.
    fn handshakes(&self) -> Result<f64> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (mut spent, mut flight) = (Duration::ZERO, Vec::new());
        for _ in 0..HANDSHAKES {
            let start = ThreadTime::now();
            let mut sockets = [TcpStream::connect(listener.local_addr()?)?, listener.accept()?.0];
            sockets.iter().try_for_each(|socket| socket.set_nodelay(true))?;
            let client = ClientConnection::new(self.0.clone(), "127.0.0.1".try_into()?)?;
            let mut ends: [Connection; 2] =
                [client.into(), ServerConnection::new(self.1.clone())?.into()];
            while ends[0].wants_write() {
                flight.clear();
                while ends[0].write_tls(&mut flight)? > 0 {}
                sockets[0].write_all(&flight)?;
                sockets[1].read_exact(&mut flight)?;
                let mut unread = &flight[..];
                while !unread.is_empty() {
                    ends[1].read_tls(&mut unread)?;
                    ends[1].process_new_packets()?;
                }
                ends.reverse();
                sockets.reverse();
            }
            spent += start.elapsed();
            let is_done = |end: &Connection| {
                !end.is_handshaking() && end.handshake_kind() == Some(HandshakeKind::Full)
            };
            assert!(ends.iter().all(is_done));
        }
        Ok((spent / HANDSHAKES).as_secs_f64())
    }
}
