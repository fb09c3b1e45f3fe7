//! A number of bytes that calls borrow. Unlike a semaphore, it can be overdrawn by an answer that
//! already exists.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use tokio::sync::{Mutex, Notify};

use super::Overloaded;

pub(crate) struct Share(Arc<Account>);

#[derive(Default)]
struct Account {
    size: usize,
    used: AtomicUsize,
    /// Its holder is the next to be served. Tokio's lock is fair, so it is also the queue.
    turn: Mutex<()>,
    waiting: AtomicUsize,
    freed: Notify,
}

/// Bytes of a share, which go back when it is dropped.
pub(crate) struct Held {
    account: Arc<Account>,
    bytes: usize,
}

/// Counts a call as waiting until it is served or goes away.
struct Waiting<'a>(&'a Account);

impl Share {
    pub(super) fn new(size: usize) -> Self {
        Self(Arc::new(Account { size, ..Account::default() }))
    }

    pub(crate) fn size(&self) -> usize {
        self.0.size
    }

    pub(super) fn used(&self) -> usize {
        self.0.used.load(SeqCst)
    }

    pub(crate) fn nothing(&self) -> Held {
        Held { account: self.0.clone(), bytes: 0 }
    }

    pub(crate) fn try_take(&self, bytes: usize) -> Result<Held, Overloaded> {
        let mut held = self.nothing();
        held.try_grow_to(bytes)?;
        Ok(held)
    }

    /// Waits behind earlier calls. More than the whole share is never granted.
    pub(super) async fn take(&self, bytes: usize) -> Held {
        let account = &*self.0;
        account.waiting.fetch_add(1, SeqCst);
        let _waiting = Waiting(account);
        let _turn = account.turn.lock().await;
        while !account.try_add(bytes) {
            account.freed.notified().await;
        }
        Held { account: self.0.clone(), bytes }
    }
}

impl Account {
    fn try_add(&self, bytes: usize) -> bool {
        let add = |used: usize| used.checked_add(bytes).filter(|&total| total <= self.size);
        self.used.try_update(SeqCst, SeqCst, add).is_ok()
    }
}

impl Held {
    /// Holds at least `bytes`, if they are free and nobody waits for them.
    pub(crate) fn try_grow_to(&mut self, bytes: usize) -> Result<(), Overloaded> {
        if bytes > self.bytes {
            if self.account.waiting.load(SeqCst) > 0 || !self.account.try_add(bytes - self.bytes) {
                return Err(Overloaded);
            }
            self.bytes = bytes;
        }
        Ok(())
    }

    /// Holds exactly `bytes`, even beyond the share, which then admits nobody until they are back.
    pub(crate) fn set(&mut self, bytes: usize) {
        let (account, before) = (&*self.account, std::mem::replace(&mut self.bytes, bytes));
        if bytes >= before {
            account.used.fetch_add(bytes - before, SeqCst);
            return;
        }
        account.used.fetch_sub(before - bytes, SeqCst);
        if account.waiting.load(SeqCst) > 0 {
            account.freed.notify_one();
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use std::{
        pin::pin,
        task::{Context, Waker},
    };

    use super::*;

    #[test]
    fn nobody_passes_a_waiting_call_until_it_is_served_or_gone() {
        let (share, mut context) = (Share::new(10), Context::from_waker(Waker::noop()));
        let mut first = share.try_take(6).unwrap();
        let mut gone = Box::pin(share.take(10));
        assert!(gone.as_mut().poll(&mut context).is_pending());
        assert!(share.try_take(1).is_err());
        drop(gone);
        assert!(share.try_take(1).is_ok());

        let mut second = pin!(share.take(8));
        assert!(second.as_mut().poll(&mut context).is_pending());
        first.set(2);
        assert!(second.as_mut().poll(&mut context).is_ready());
    }

    #[test]
    fn an_overdrawn_share_admits_nobody() {
        let share = Share::new(10);
        let mut held = share.nothing();
        held.set(20);
        assert!(share.try_take(1).is_err());
        drop(held);
        assert!(share.try_take(10).is_ok());
    }
}
