//! A distance between a node and a server that are on one machine.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Returns a loopback port that leads to `port`, and holds each reply back for `round_trip`.
pub fn delayed(port: u16, round_trip: Duration) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let own = listener.local_addr()?.port();
    thread::spawn(move || -> io::Result<()> {
        for caller in listener.incoming() {
            let (caller, server) = (caller?, TcpStream::connect((Ipv4Addr::LOCALHOST, port))?);
            caller.set_nodelay(true).and(server.set_nodelay(true))?;
            let (mut from, mut to) = (caller.try_clone()?, server.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            thread::spawn(move || relay(server, caller, round_trip));
        }
        Ok(())
    });
    Ok(own)
}

fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (sender, on_their_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        on_their_way.into_iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        })
    });
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer)
        && sender.send((Instant::now() + delay, buffer[..length].to_vec())).is_ok()
    {}
}
