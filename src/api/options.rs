//! How callers want their leases and runs. A value out of range is reported by the call that is given it.

use super::values::encode;
use crate::base::digest::sha256_hex;
use crate::base::duration::{CACHE, COOLDOWN, FOREVER, KEEP, MAX_HOLD, TTL, WAIT};
use crate::base::error::Result;
use crate::base::json::Json;
use crate::name::{AcquireParams, Order};
use crate::task::refresh::{self, Tolerance};
use crate::task::run::{AfterCrash, AfterError, RunRules};
use serde::Serialize;
use std::time::Duration;

#[derive(Clone, Debug, Default)]
pub(super) struct Common {
    ttl: Option<Duration>,
    wait: Option<Duration>,
    max_hold: Option<Duration>,
    manual_renewal: bool,
    fair: bool,
    info: Option<Result<Json>>,
    rules: RunRules,
    cooldown: (Duration, Duration),
}

impl Common {
    pub(super) fn rules(&self) -> Result<RunRules> {
        Ok(RunRules { cooldown_ms: (COOLDOWN.of(self.cooldown.0)?, COOLDOWN.of(self.cooldown.1)?), ..self.rules })
    }

    pub(super) fn params(&self) -> Result<AcquireParams> {
        let defaults = AcquireParams::default();
        let max_hold_ms = self.max_hold.map_or(Ok(FOREVER), |max_hold| MAX_HOLD.of(max_hold))?;
        Ok(AcquireParams {
            ttl_ms: self.ttl.map_or(Ok(defaults.ttl_ms), |ttl| TTL.of(ttl))?,
            wait_ms: self.wait.map_or(Ok(defaults.wait_ms), |wait| WAIT.of(wait))?,
            renew_for_ms: if self.manual_renewal { 0 } else { max_hold_ms },
            info: self.info.clone().transpose()?,
            order: if self.fair { Order::Fair } else { Order::Any },
            ..defaults
        })
    }
}

macro_rules! setter {
    (ttl) => {
        /// How long the lease lasts unrenewed: from 1 s (3 s on R2 and Google) to 30 days. Default 30 s.
        pub fn ttl(mut self, ttl: Duration) -> Self {
            self.common.ttl = Some(ttl);
            self
        }
    };
    (wait) => {
        /// How long to wait while someone else has the lease. Default 0, and for `refresh` 10 s.
        pub fn wait(mut self, wait: Duration) -> Self {
            self.common.wait = Some(wait);
            self
        }
    };
    (max_hold) => {
        /// Stops renewing after this long, at least 1 s, so that a hung job cannot hold on for ever.
        pub fn max_hold(mut self, max_hold: Duration) -> Self {
            self.common.max_hold = Some(max_hold);
            self
        }
    };
    (info) => {
        /// Shown to others while the lease is held: an address, a job id. Up to 16 KiB of JSON.
        pub fn info(mut self, info: &(impl Serialize + ?Sized)) -> Self {
            self.common.info = Some(encode(info));
            self
        }
    };
    (rules) => {
        /// What to do about a run that started and never finished. The default follows
        /// [`after_error`](Self::after_error).
        pub fn after_crash(mut self, after_crash: AfterCrash) -> Self {
            self.common.rules.after_crash = Some(after_crash);
            self
        }

        /// What to do about a job that fails. By default it may run again.
        pub fn after_error(mut self, after_error: AfterError) -> Self {
            self.common.rules.after_error = after_error;
            self
        }

        /// After this many attempts have failed or crashed, callers get [`Abandoned`](crate::ErrorCode::Abandoned) until
        /// [`forget`](crate::Leases::forget).
        pub fn max_attempts(mut self, max_attempts: u64) -> Self {
            self.common.rules.max_attempts = Some(max_attempts);
            self
        }

        /// After this call's job fails, nobody runs it for this long, up to 30 days. They get
        /// [`Failed`](crate::ErrorCode::Failed).
        pub fn cooldown(self, cooldown: Duration) -> Self {
            self.growing_cooldown(cooldown, cooldown)
        }

        /// A [`cooldown`](Self::cooldown) that doubles with each failure, from `first` up to `max`.
        pub fn growing_cooldown(mut self, first: Duration, max: Duration) -> Self {
            self.common.cooldown = (first, max);
            self
        }
    };
}

macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } $($setter:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        #[must_use]
        pub struct $name {
            pub(super) common: Common,
            $(pub(super) $field: $type,)*
        }

        impl $name {
            /// The defaults.
            pub fn new() -> Self {
                Self::default()
            }

            $(setter!($setter);)*
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("common", &self.common).finish_non_exhaustive()
            }
        }
    };
}

options! {
    /// For [`Leases::acquire`](crate::Leases::acquire) and its relatives.
    AcquireOptions { release_on_drop: bool } ttl wait max_hold info
}

options! {
    /// For [`RwLease`](crate::RwLease).
    LockOptions {} ttl wait max_hold info
}

options! {
    /// For [`Leases::elect`](crate::Leases::elect).
    ElectOptions {} ttl info
}

options! {
    /// For [`Leases::once`](crate::Leases::once).
    OnceOptions { fingerprint: Option<Result<String>>, keep: Option<Duration>, input: Option<Result<Json>> } ttl wait max_hold rules
}

options! {
    /// For [`Leases::every`](crate::Leases::every) and [`Leases::on_schedule`](crate::Leases::on_schedule).
    EveryOptions { at_ms: Option<u64>, force: bool } ttl max_hold rules
}

options! {
    /// For [`Leases::coalesce`](crate::Leases::coalesce).
    CoalesceOptions {} ttl max_hold rules
}

options! {
    /// For [`Leases::refresh`](crate::Leases::refresh).
    RefreshOptions { stale: bool, stale_if_error: bool, cache: Duration } ttl wait max_hold rules
}

impl AcquireOptions {
    /// Takes a place in the name's queue, and never passes a waiter who has one. Dropping the call leaves the queue.
    pub fn fair(mut self, fair: bool) -> Self {
        self.common.fair = fair;
        self
    }

    /// Whether to renew in the background, every third of the ttl. Default true.
    pub fn auto_renew(mut self, auto_renew: bool) -> Self {
        self.common.manual_renewal = !auto_renew;
        self
    }

    /// Whether dropping the last clone of the lease releases it, in the background and as failed, since its work may
    /// have been cut short. Default false: it stays taken until its ttl is over.
    pub fn release_on_drop(self, release_on_drop: bool) -> Self {
        Self { release_on_drop, ..self }
    }
}

impl OnceOptions {
    /// Text or bytes. The same key with another is a [`Mismatch`](crate::ErrorCode::Mismatch). Only its hash is stored.
    pub fn fingerprint(self, fingerprint: impl AsRef<[u8]>) -> Self {
        Self { fingerprint: Some(Ok(sha256_hex(fingerprint))), ..self }
    }

    /// A fingerprint in which the order of keys does not matter. Numbers compare as `f64`, as they do in JavaScript.
    #[cfg(feature = "exact-floats")]
    pub fn fingerprint_json(self, fingerprint: &impl Serialize) -> Self {
        let text = encode(fingerprint)
            .and_then(|json| serde_json_canonicalizer::pipe(json.text()).map_err(crate::base::error::not_json));
        Self { fingerprint: Some(text.map(sha256_hex)), ..self }
    }

    /// How long a result counts, at least. Default: for ever.
    pub fn keep(self, keep: Duration) -> Self {
        Self { keep: Some(keep), ..self }
    }

    /// Up to 16 KiB of JSON that is stored with the run until it finishes, and makes
    /// [`unfinished`](crate::Leases::unfinished) find it.
    pub fn input(self, input: &(impl Serialize + ?Sized)) -> Self {
        Self { input: Some(encode(input)), ..self }
    }

    pub(super) fn keep_ms(&self) -> Result<Option<u64>> {
        self.keep.map(|keep| KEEP.of(keep)).transpose()
    }
}

impl EveryOptions {
    /// When the tick was scheduled for, in milliseconds since the epoch. Default: the store's time.
    pub fn at_ms(self, at_ms: u64) -> Self {
        Self { at_ms: Some(at_ms), ..self }
    }

    /// Runs the tick's period even if it has finished. Later periods stay as they are. It lifts neither an abandoned
    /// run nor a cooldown, and does not go with catching up.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }
}

impl RefreshOptions {
    /// While someone else refreshes, returns the old value at once instead of waiting.
    pub fn stale(self, stale: bool) -> Self {
        Self { stale, ..self }
    }

    /// For this long after the client last saw the value, it is returned with no request if it is fresh. Default 0.
    pub fn cache(self, cache: Duration) -> Self {
        Self { cache, ..self }
    }

    /// Returns the old value when the job fails or is cooling down, or the store is unavailable.
    pub fn stale_if_error(self, stale_if_error: bool) -> Self {
        Self { stale_if_error, ..self }
    }

    pub(super) fn tolerance(&self) -> Result<Tolerance> {
        Ok(Tolerance { stale: self.stale, stale_if_error: self.stale_if_error, cache_ms: CACHE.of(self.cache)? })
    }

    pub(super) fn params(&self) -> Result<AcquireParams> {
        let wait = self.common.wait.or(Some(Duration::from_millis(refresh::DEFAULT_WAIT_MS)));
        Common { wait, ..self.common.clone() }.params()
    }
}
