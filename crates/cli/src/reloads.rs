//! Requests that the service reload its file, which only Unix has. A hang-up gets no answer, so a
//! caller that must know the outcome asks on a socket.

use std::path::Path;

use tokio::sync::{mpsc, oneshot};

/// Where to tell the outcome, if anybody waits for it.
pub(crate) type Request = Option<oneshot::Sender<Result<(), String>>>;

#[cfg(unix)]
pub(crate) use unix::{ask, listen};

#[cfg(not(unix))]
pub(crate) fn listen(socket: Option<&Path>) -> anyhow::Result<mpsc::Receiver<Request>> {
    anyhow::ensure!(socket.is_none(), "--control needs Unix");
    Ok(mpsc::channel(1).1)
}

#[cfg(not(unix))]
pub(crate) async fn ask(_: &Path) -> anyhow::Result<()> {
    anyhow::bail!("--reload needs Unix")
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};
    use std::{fs, io};

    use anyhow::{Context, bail};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{UnixListener, UnixStream};
    use tokio::signal::unix::{SignalKind, signal};

    use super::{Path, Request, mpsc, oneshot};

    const QUESTION: &str = "reload";
    /// Any other answer is the reason why the old configuration stays.
    const DONE: &str = "reloaded";

    /// Takes hang-ups from now on, and callers on `socket`.
    pub(crate) fn listen(socket: Option<&Path>) -> anyhow::Result<mpsc::Receiver<Request>> {
        let (sender, requests) = mpsc::channel(1);
        let (mut hangups, for_hangups) = (signal(SignalKind::hangup())?, sender.clone());
        tokio::spawn(async move {
            while hangups.recv().await.is_some() && for_hangups.send(None).await.is_ok() {}
        });
        if let Some(path) = socket {
            let listener =
                bind(path).with_context(|| format!("cannot listen on {}", path.display()))?;
            tokio::spawn(async move {
                while !sender.is_closed() {
                    match listener.accept().await {
                        Ok((caller, _)) => drop(tokio::spawn(answer(caller, sender.clone()))),
                        // Such as when no file descriptor is left.
                        Err(_) => tokio::time::sleep(std::time::Duration::from_secs(1)).await,
                    }
                }
            });
        }
        Ok(requests)
    }

    /// Has the service on `socket` reload, and fails if it does not.
    pub(crate) async fn ask(socket: &Path) -> anyhow::Result<()> {
        let mut service = UnixStream::connect(socket)
            .await
            .with_context(|| format!("no `serve --control` answers on {}", socket.display()))?;
        service.write_all(QUESTION.as_bytes()).await?;
        let mut answer = String::new();
        service.read_to_string(&mut answer).await?;
        match &answer[..] {
            DONE => Ok(()),
            "" => bail!("the service stopped before it reloaded"),
            reason => bail!("not reloaded, so the old configuration stays: {reason}"),
        }
    }

    /// It takes the place of a socket that an earlier service has left, and of nothing else.
    fn bind(path: &Path) -> io::Result<UnixListener> {
        let is_socket = fs::symlink_metadata(path).is_ok_and(|it| it.file_type().is_socket());
        let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
        if is_socket && std::os::unix::net::UnixStream::connect(path).is_err_and(is_refused) {
            fs::remove_file(path)?;
        }
        let listener = UnixListener::bind(path)?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).map(|()| listener)
    }

    async fn answer(mut caller: UnixStream, requests: mpsc::Sender<Request>) -> anyhow::Result<()> {
        let mut question = [0; QUESTION.len()];
        caller.read_exact(&mut question).await?;
        anyhow::ensure!(question == QUESTION.as_bytes());
        let (request, outcome) = oneshot::channel();
        requests.send(Some(request)).await?;
        let answer = outcome.await?.err().unwrap_or(DONE.into());
        Ok(caller.write_all(answer.as_bytes()).await?)
    }
}
