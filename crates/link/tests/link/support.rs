//! A site with a CA, and peers in other processes.

use std::fmt::Display;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use tagvouch_link::{
    Address, CertificateInfo, Dialer, Fingerprint, Link, LinkError, Listener, Role, TlsInfo,
    TlsSettings,
};
use tagvouch_site::{Authority, Request};
use tagvouch_testkit::program;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub(crate) const HOST: &str = "127.0.0.1";

pub(crate) struct Site {
    pub(crate) authority: Authority,
    folder: TempDir,
    issued: AtomicUsize,
}

impl Site {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { authority: Authority::create(folder.path()).unwrap(), folder, issued: 0.into() }
    }

    /// `None` if there is no `openssl` program.
    pub(crate) fn with_openssl() -> Option<Self> {
        program("openssl").map(|_| Self::new())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Settings that trust this site and present `NAME.pem` with `NAME.key`.
    pub(crate) fn using(&self, name: &str) -> TlsSettings {
        let mut settings = TlsSettings::default();
        settings.ca = Some(self.authority.ca_path());
        settings.crl = Some(self.authority.crl_path());
        settings.cert = Some(self.path(&format!("{name}.pem")));
        settings.key = Some(self.path(&format!("{name}.key")));
        settings
    }

    /// Issues a certificate for [`HOST`] into `NAME.pem` and `NAME.key`.
    pub(crate) fn end(
        &self,
        role: Role,
        name: &str,
        change: impl FnOnce(&mut Request),
    ) -> TlsSettings {
        let mut request = Request::new(role, name);
        request.hosts.push(HOST.into());
        change(&mut request);
        let mut settings = self.using(name);
        let (cert, key) = files(&settings);
        self.authority.issue(&request).unwrap().replace(&cert, &key).unwrap();
        settings.expect = Some(if role == Role::Reader { Role::Client } else { Role::Reader });
        settings
    }

    pub(crate) fn reader(&self) -> TlsSettings {
        self.end(Role::Reader, "dock", |_| ())
    }

    pub(crate) fn client(&self) -> TlsSettings {
        self.end(Role::Client, "gateway", |_| ())
    }

    /// A program with its arguments, split at spaces, to be run in the site's folder.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    /// Everything that a successful `openssl` command prints.
    pub(crate) fn openssl(&self, arguments: &str) -> String {
        let (succeeded, text) = run(self.command(&format!("openssl {arguments}")));
        assert!(succeeded, "openssl {arguments}: {text}");
        text
    }

    /// Has OpenSSL make `NAME.key` and `NAME.pem`: version 1 unless `options` add extensions.
    pub(crate) fn openssl_certificate(&self, name: &str, key: &str, options: &str) {
        self.openssl(&format!(
            "req -new -newkey {key} -nodes -keyout {name}.key -subj /CN={name} -out {name}.csr"
        ));
        let serial = 1 + self.issued.fetch_add(1, Ordering::Relaxed);
        self.openssl(&format!(
            "x509 -req -in {name}.csr -set_serial {serial} -out {name}.pem {options}"
        ));
    }

    /// `openssl s_server` presenting `NAME.pem`. It sends each line back reversed.
    pub(crate) fn s_server(&self, name: &str, options: &str) -> Server {
        Server::start(self.command(&format!(
            "openssl s_server -accept {HOST}:0 -rev -no_dhe -cert {name}.pem -key {name}.key {options}"
        )))
    }

    pub(crate) fn fingerprint(&self, name: &str) -> Fingerprint {
        CertificateInfo::load(&self.path(&format!("{name}.pem"))).unwrap()[0].fingerprint
    }
}

pub(crate) const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
pub(crate) const DEMAND_CLIENT: &str = "-Verify 2 -verify_return_error -CAfile ca.pem";

/// A program that prints `ACCEPT HOST:PORT` once it listens. It ends when dropped.
pub(crate) struct Server {
    pub(crate) address: Address,
    child: Child,
    _output: BufReader<ChildStdout>,
}

impl Server {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let announced = |line: String| line.strip_prefix("ACCEPT ")?.parse().ok();
        let address = (&mut output).lines().map_while(Result::ok).find_map(announced);
        Self {
            address: address.unwrap_or_else(|| panic!("{command:?} did not start")),
            child,
            _output: output,
        }
    }

    /// Dials, and checks that a line comes back reversed.
    pub(crate) async fn talk(&self, dialer: &Dialer) -> Result<TlsInfo, LinkError> {
        let mut link = dialer.dial(&self.address).await?;
        link.write_all(b"llrp\n").await?;
        let mut reply = [0; 5];
        link.read_exact(&mut reply).await?;
        assert_eq!(&reply, b"prll\n");
        Ok(tls(&link))
    }

    pub(crate) async fn talk_once(&self, settings: &TlsSettings) -> Result<TlsInfo, LinkError> {
        self.talk(&Dialer::new(settings)?).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn run(mut command: Command) -> (bool, String) {
    let output = command.output().unwrap();
    (
        output.status.success(),
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    )
}

pub(crate) fn files(settings: &TlsSettings) -> (PathBuf, PathBuf) {
    (settings.cert.clone().unwrap(), settings.key.clone().unwrap())
}

pub(crate) fn tls(link: &Link) -> TlsInfo {
    link.info().tls.clone().unwrap()
}

pub(crate) fn local(scheme: &str, port: u16) -> Address {
    format!("{scheme}://{HOST}:{port}").parse().unwrap()
}

pub(crate) async fn listen(settings: &TlsSettings) -> Listener {
    Listener::bind(&local("llrps", 0), settings).await.unwrap()
}

/// Two ends of ours.
pub(crate) struct Pair {
    pub(crate) dialer: Dialer,
    pub(crate) listener: Listener,
}

impl Pair {
    pub(crate) async fn new(dialer: &TlsSettings, listener: &TlsSettings) -> Self {
        Self { dialer: Dialer::new(dialer).unwrap(), listener: listen(listener).await }
    }

    /// What the dialer and the listener each get, when the listener speaks first as a reader does.
    pub(crate) async fn meet(&mut self) -> [Result<Link, LinkError>; 2] {
        let address = self.listener.local_address();
        let dial = async {
            let mut link = self.dialer.dial(&address).await?;
            assert_eq!(link.read_u8().await?, 4);
            Ok(link)
        };
        let accept = async {
            let mut link = self.listener.accept().await?;
            link.write_u8(4).await?;
            Ok(link)
        };
        tokio::join!(dial, accept).into()
    }

    pub(crate) async fn links(&mut self) -> [Link; 2] {
        self.meet().await.map(Result::unwrap)
    }

    pub(crate) async fn errors(&mut self) -> [LinkError; 2] {
        self.meet().await.map(Result::unwrap_err)
    }

    pub(crate) async fn resumes(&mut self) -> bool {
        let [dialled, accepted] = self.links().await.map(|link| tls(&link));
        assert!(dialled.mutual && accepted.mutual && dialled.resumed == accepted.resumed);
        dialled.resumed
    }
}

#[track_caller]
pub(crate) fn says(text: impl Display, part: impl Display) {
    let (text, part) = (text.to_string(), part.to_string());
    assert!(text.contains(&part), "{part:?} is not in: {text}");
}
