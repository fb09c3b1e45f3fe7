//! The signals that reload and stop the service.

use std::io;

use tokenweir_server::Reloader;

/// Listens from now on. The future reloads on SIGHUP, and ends on SIGTERM or SIGINT.
#[cfg(unix)]
pub(super) fn listen(reloader: Reloader) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        loop {
            tokio::select! {
                _ = hangup.recv() => reloader.reload(),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            }
        }
    })
}

#[cfg(not(unix))]
pub(super) fn listen(_: Reloader) -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
