//! `NSLock`, `NSRecursiveLock` and `NSCondition`.

use std::collections::BTreeSet;
use std::time::Duration;

use super::date::Date;
use crate::bridge::{Builder, Id, Payload, class};
use crate::locks::{Monitor, RecursiveLock};
use crate::report::{Result, refuse};

#[derive(Default)]
pub struct Lock(RecursiveLock);

#[derive(Default)]
pub struct Condition {
    lock: RecursiveLock,
    waiters: Monitor<Waiters>,
}

#[derive(Default)]
struct Waiters {
    tickets_issued: u64,
    /// The tickets of the threads that have not been woken.
    asleep: BTreeSet<u64>,
}

impl Condition {
    /// Tells whether it was woken in time.
    fn wait(&self, timeout: Duration) -> Result<bool> {
        let ticket = self.waiters.quietly(|waiters| {
            waiters.tickets_issued += 1;
            waiters.asleep.insert(waiters.tickets_issued);
            waiters.tickets_issued
        });
        unlock(&self.lock)?;
        self.waiters
            .wait(timeout, |waiters| !waiters.asleep.contains(&ticket));
        let was_woken = !self
            .waiters
            .quietly(|waiters| waiters.asleep.remove(&ticket));
        self.lock.lock(Duration::MAX);
        Ok(was_woken)
    }
}

fn unlock(lock: &RecursiveLock) -> Result {
    if !lock.unlock() {
        refuse!("it is not locked");
    }
    Ok(())
}

fn define_plain_lock<T: Payload + Default>(
    class: &mut Builder<T>,
    lock: impl Fn(&T) -> &RecursiveLock + Copy + 'static,
) {
    class.allocatable();
    class.conforms_to(&[c"NSLocking"]);
    class.method("lock", move |this: &T| -> Result {
        if lock(this).is_mine() {
            refuse!("this thread holds it already, and would wait for ever");
        }
        lock(this).lock(Duration::MAX);
        Ok(())
    });
    class.method("unlock", move |this: &T| unlock(lock(this)));
}

class!(NSLock holds Lock, define_lock);

fn define_lock(class: &mut Builder<Lock>) {
    define_plain_lock(class, |it| &it.0);
    class.method("tryLock", |this: &Lock| {
        !this.0.is_mine() && this.0.lock(Duration::ZERO)
    });
}

class!(NSRecursiveLock holds RecursiveLock, define_recursive_lock);

fn define_recursive_lock(class: &mut Builder<RecursiveLock>) {
    class.allocatable();
    class.conforms_to(&[c"NSLocking"]);
    class.method("lock", |this: &RecursiveLock| _ = this.lock(Duration::MAX));
    class.method("tryLock", |this: &RecursiveLock| this.lock(Duration::ZERO));
    class.method("unlock", unlock);
}

class!(NSCondition holds Condition, define_condition);

fn define_condition(class: &mut Builder<Condition>) {
    define_plain_lock(class, |it| &it.lock);
    class.method("wait", |this: &Condition| {
        this.wait(Duration::MAX).map(drop)
    });
    class.method("waitUntilDate:", |this: &Condition, limit: Id<Date>| {
        this.wait(limit.time_left())
    });
    class.method("signal", |this: &Condition| {
        _ = this.waiters.update(|waiters| waiters.asleep.pop_first())
    });
    class.method("broadcast", |this: &Condition| {
        this.waiters.update(|waiters| waiters.asleep.clear())
    });
}
