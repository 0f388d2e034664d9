//! Connections to servers, with or without TLS.

use std::io;

use tagvouch_link::ServiceTls;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::config::{Endpoint, Keys};

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

#[derive(Clone)]
pub(super) struct Dialer(Option<ServiceTls>);

impl Dialer {
    pub(super) fn new(endpoint: &Endpoint, keys: &Keys) -> Result<Self, String> {
        let [ca, cert, key] = [&keys.ca, &keys.cert, &keys.key].map(Option::as_deref);
        if key.is_some() && cert.is_none() {
            return Err("`key` needs a `cert`".into());
        }
        key.map(|key| tagvouch_text::secret::check_file("key", key))
            .transpose()
            .map_err(|it| it.to_string())?;
        match (endpoint.tls, ca.or(cert)) {
            (true, _) => {
                Ok(Self(Some(ServiceTls::new(ca, cert, key).map_err(|it| it.to_string())?)))
            }
            (false, None) => Ok(Self(None)),
            (false, Some(_)) => Err("`ca` and `cert` need TLS: https, mqtts or kafkas".into()),
        }
    }

    pub(super) async fn dial(&self, (host, port): &(String, u16)) -> io::Result<Box<dyn Stream>> {
        let dialled = async {
            let stream = TcpStream::connect((host.as_str(), *port)).await?;
            stream.set_nodelay(true)?;
            io::Result::<Box<dyn Stream>>::Ok(match &self.0 {
                Some(tls) => Box::new(tls.connect(host, stream).await?),
                None => Box::new(stream),
            })
        };
        let explain = |error| io::Error::other(format!("cannot connect to {host}:{port}: {error}"));
        dialled.await.map_err(explain)
    }
}
