//! A loopback relay to a test's own Redis, which can lose or delay replies, or cut a node off.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU16, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use tokenweir_tests::wait_until;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replies {
    Passed,
    Delayed(Duration),
    /// They wait until they are told to pass.
    Held,
    /// The next that tells of a commit is lost with its connection, and then they pass.
    CutOnce,
    /// They are all lost, and connections stay open.
    Swallowed,
    /// The next that tells of a commit is lost with its connection, and then it is `Severed`.
    CutForGood,
    /// Nothing passes either way, and a connection that is used is closed.
    Severed,
}

pub(crate) struct Proxy {
    port: u16,
    redis_port: Arc<AtomicU16>,
    replies: Arc<Mutex<Replies>>,
}

impl Proxy {
    pub(crate) fn to(redis_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let port = listener.local_addr().expect("an address").port();
        let replies = Arc::new(Mutex::new(Replies::Passed));
        let redis_port = Arc::new(AtomicU16::new(redis_port));
        let (shared, target) = (replies.clone(), redis_port.clone());
        thread::spawn(move || -> std::io::Result<()> {
            for node in listener.incoming() {
                let node = node?;
                let redis = TcpStream::connect((Ipv4Addr::LOCALHOST, target.load(SeqCst)))?;
                let (from, to, replies) = (node.try_clone()?, redis.try_clone()?, shared.clone());
                let of_requests = replies.clone();
                thread::spawn(move || relay(from, to, &of_requests, false));
                thread::spawn(move || relay(redis, node, &replies, true));
            }
            Ok(())
        });
        Self { port, redis_port, replies }
    }

    /// Leads new connections elsewhere, as a host name does when its address changes.
    pub(crate) fn turn_to(&self, redis_port: u16) {
        self.redis_port.store(redis_port, SeqCst);
    }

    pub(crate) fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub(crate) fn set(&self, replies: Replies) {
        *self.replies.lock().expect("no panic") = replies;
    }

    pub(crate) fn replies(&self) -> Replies {
        *self.replies.lock().expect("no panic")
    }
}

fn relay(
    mut from: TcpStream,
    mut to: TcpStream,
    replies: &Mutex<Replies>,
    is_from_redis: bool,
) -> std::io::Result<()> {
    to.set_nodelay(true)?;
    let (mut buffer, mut has_swallowed) = ([0; 16_384], false);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let bytes = &buffer[..length];
        let mode = *replies.lock().expect("no panic");
        match mode {
            Replies::Severed => break,
            _ if !is_from_redis => {}
            // TCP never leaves a hole in a stream, which would give a call the reply to a later one.
            _ if has_swallowed => continue,
            Replies::CutOnce | Replies::CutForGood if bytes.ends_with(b"\n:1\r\n") => {
                let next =
                    if mode == Replies::CutOnce { Replies::Passed } else { Replies::Severed };
                *replies.lock().expect("no panic") = next;
                break;
            }
            Replies::Swallowed => {
                has_swallowed = true;
                continue;
            }
            Replies::Delayed(delay) => thread::sleep(delay),
            Replies::Held => {
                wait_until("they pass", || *replies.lock().expect("no panic") != Replies::Held);
            }
            Replies::Passed | Replies::CutOnce | Replies::CutForGood => {}
        }
        to.write_all(bytes)?;
    }
    to.shutdown(Shutdown::Both)
}
