use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

/// Below the ephemeral range, so that no outgoing connection takes a port before its server
/// starts. The same holds 10,000 higher, where a Redis Cluster node puts its bus.
const PORTS: Range<u16> = 11_000..21_000;

/// Holding a port's UDP twin tells other test processes that its TCP side is spoken for.
static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());

/// Returns a free loopback port that no other test gets while this process lives, so a server can
/// be restarted on it.
pub fn free_port() -> u16 {
    let (port, claim) =
        PORTS.clone().find_map(|port| Some((port, claim(port)?))).expect("a free loopback port");
    CLAIMS.lock().expect("no panic holds the lock").push(claim);
    port
}

fn claim(port: u16) -> Option<UdpSocket> {
    let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok().then_some(claim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_given_once_and_can_be_bound() {
        let (first, second) = (free_port(), free_port());
        assert_ne!(first, second);
        // A process that another test is starting holds the probe's socket for a moment.
        crate::wait_until("it is free", || TcpListener::bind((Ipv4Addr::LOCALHOST, first)).is_ok());
    }
}
