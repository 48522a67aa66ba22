//! One step as one call of the crate.

use crate::interpreter::{Outcome, Scenario, matches};
use crate::shapes::{self, text};
use bucket_lease::{AcquireOptions, AfterCrash, BoxFuture, CommitOptions, Every, EveryOptions, Kind, Lease};
use bucket_lease::{OnceOptions, RefreshOptions, RevokeOptions, RunError, UpdateOptions};
use bytes::Bytes;
use futures_util::{FutureExt, TryStreamExt};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

/// Builds options from whichever of the fields a step has.
macro_rules! options {
    ($type:ident, $step:ident, $($field:literal => $setter:ident($convert:expr)),*) => {{
        let mut options = $type::new();
        $(if let Some(value) = $step.get($field) {
            options = options.$setter($convert(value));
        })*
        options
    }};
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn ms(value: &Value) -> Duration {
    Duration::from_millis(number(value))
}

fn flag(value: &Value) -> bool {
    value.as_bool().unwrap()
}

fn crash(value: &Value) -> AfterCrash {
    if value == "fail" { AfterCrash::Fail } else { AfterCrash::Rerun }
}

impl Scenario {
    pub(crate) fn call(self: Arc<Self>, step: Value) -> BoxFuture<'static, Outcome> {
        Box::pin(async move { self.dispatch(&step).await.map_err(shapes::error) })
    }

    async fn job(self: &Arc<Self>, step: &Value, given: Value) -> Result<Value, ()> {
        assert!(step.get("sees").is_none_or(|pattern| matches(pattern, &given)), "{step}: the job saw {given}");
        self.clone().play(step["steps"].clone()).await;
        if step["throws"] == true { Err(()) } else { Ok(step["returns"].clone()) }
    }

    async fn dispatch(self: &Arc<Self>, step: &Value) -> Result<Value, RunError<Value, ()>> {
        let field = |name: &str, default| step[name].as_str().unwrap_or(default);
        let (action, by, name) = (field("do", ""), field("by", "a"), field("name", "job"));
        let (leases, key) = (self.client(by), self.scope.clone() + field("key", ""));
        let lease = || self.handles.lock().unwrap()[field("lease", by)].clone();
        let keep = |won: Lease| {
            let view = shapes::lease(&won);
            self.kept.lock().unwrap()[field("as", by)] = view.clone();
            self.handles.lock().unwrap().insert(field("as", by).to_owned(), won);
            view
        };
        let holding = options!(AcquireOptions, step, "ttl" => ttl(ms), "wait" => wait(ms), "maxHold" => max_hold(ms),
            "autoRenew" => auto_renew(flag), "fair" => fair(flag), "info" => info(std::convert::identity));
        let kind = match field("kind", if action == "forget" { "once" } else { "lease" }) {
            "once" => Kind::Once,
            "every" => Kind::Every,
            _ => Kind::Lease,
        };
        let run = |run| self.job(step, shapes::run(&run, None));
        let headers = step.get("headers").map(shapes::headers);

        Ok(match action {
            "acquire" => keep(leases.acquire(name, holding).await?),
            "tryAcquire" => json!(leases.try_acquire(name, holding).await?.map(keep)),
            "acquireAny" => {
                let names: Vec<_> = step["names"].as_array().unwrap().iter().map(text).collect();
                keep(leases.acquire_any(names, holding).await?)
            }
            "resume" => keep(leases.resume(field("ticket", ""), true).await?),
            "withLease" => leases.with_lease(name, holding, |won| self.job(step, keep(won))).await?,
            "increment" => {
                let add_one = |won: Lease| async move {
                    won.set_value(&(won.value().unwrap().unwrap_or(0) + 1)).await.unwrap();
                    Ok(won.value().unwrap().unwrap())
                };
                leases.with_lease(name, holding, add_one).await?
            }
            "add" => {
                let add_one = |old: Option<Value>| Ok(json!(old.as_ref().map_or(0, number) + 1));
                leases.update(name, UpdateOptions::new(), add_one).await?
            }
            "look" => shapes::lease(&lease()),
            "renew" if step["ttl"].is_null() => lease().renew().await?.into(),
            "renew" => lease().renew_for(ms(&step["ttl"])).await?.into(),
            "setValue" => lease().set_value(&step["value"]).await?.into(),
            "release" => match step.get("value") {
                Some(value) => lease().release_with(value).await.map(|()| true)?.into(),
                None if step["failed"] == true => lease().release_failed().await?.into(),
                None => lease().release().await?.into(),
            },
            "handOff" => lease().hand_off().await?.into(),
            "commit" => {
                let changes = step["changes"].as_array().unwrap().iter();
                let changes: Vec<_> = changes.map(|change| shapes::change(&self.scope, change)).collect();
                let options = options!(CommitOptions, step, "value" => value(std::convert::identity));
                lease().commit(changes, options).await?.into()
            }
            "interrupted" => lease().interrupted().await.code().as_str().into(),
            "inspect" => json!(leases.inspect(kind, name).await?.as_ref().map(shapes::status)),
            "list" => {
                let mut found: Vec<_> = leases.list(kind, field("startsWith", "")).try_collect().await?;
                found.sort_by(|one, other| one.name.cmp(&other.name));
                found.iter().map(shapes::status).collect()
            }
            "revoke" => {
                leases.revoke(kind, name, options!(RevokeOptions, step, "token" => token(number))).await?.into()
            }
            "forget" => leases.forget(kind, name).await?.into(),
            "once" => {
                let options = options!(OnceOptions, step, "ttl" => ttl(ms), "wait" => wait(ms), "keep" => keep(ms),
                    "maxHold" => max_hold(ms), "afterCrash" => after_crash(crash), "fingerprint" => fingerprint(text));
                let once = leases.once(name, options, run).await?;
                json!({ "ran": once.ran, "result": once.result })
            }
            "every" => {
                let options = options!(EveryOptions, step, "ttl" => ttl(ms), "at" => at_ms(number),
                    "maxHold" => max_hold(ms), "afterCrash" => after_crash(crash));
                match leases.every(name, ms(&step["period"]), options, run).await? {
                    Every::Ran(result) => json!({ "ran": true, "result": result }),
                    Every::Done => json!({ "ran": false, "reason": "done" }),
                    Every::Busy => json!({ "ran": false, "reason": "busy" }),
                    Every::Early => json!({ "ran": false, "reason": "early" }),
                    Every::Overrun => json!({ "ran": false, "reason": "overrun" }),
                }
            }
            "refresh" => {
                let options = options!(RefreshOptions, step, "ttl" => ttl(ms), "wait" => wait(ms),
                    "stale" => stale(flag), "maxHold" => max_hold(ms), "afterCrash" => after_crash(crash));
                let job = |old, run| self.job(step, shapes::run(&run, old));
                leases.refresh(name, options, |value| *value == step["fresh"], job).await?
            }
            "read" => json!(leases.objects().read(&key).await?.map(shapes::object)),
            "create" => {
                let version = leases.objects().create(&key, text(&step["body"]), headers.unwrap_or_default()).await?;
                json!({ "version": version })
            }
            "replace" => {
                let (version, body) = (field("version", ""), text(&step["body"]));
                json!({ "version": leases.objects().replace(&key, version, body, headers).await? })
            }
            "update" => {
                let append = |old: Option<Bytes>| {
                    let joined = |more: &str| [&old.unwrap_or_default()[..], more.as_bytes()].concat().into();
                    std::future::ready(Ok(step["append"].as_str().map(joined)))
                };
                json!({ "version": leases.objects().update(&key, append, headers).await? })
            }
            "sleep" => tokio::time::sleep(ms(&step["ms"])).map(Value::from).await,
            "repeat" => field("text", "").repeat(number(&step["times"]) as usize).into(),
            "race" => self.race(step).map(Value::from).await,
            other => panic!("there is no step {other:?}"),
        })
    }
}
