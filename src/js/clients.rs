//! Clients, built from the settings that JavaScript keeps. Only the latest lives here longer than its operations.

use super::channel::emit;
use super::host::{JsHost, RehearsalHost};
use super::input::read;
use super::output::Output;
use super::settings::{ClientSettings, StoreSettings};
use super::state::{self, ClientState};
use super::stores::store;
use crate::base::duration::{RETENTION, TIMEOUT};
use crate::base::error::Result;
use crate::base::event::Event;
use crate::base::host::Host;
use crate::lease::client::Client;
use crate::name::{Lines, Memories};
use crate::register::bucket::{Bucket, DEFAULT_PREFIX, DEFAULT_TIMEOUT_MS};
use crate::register::keys::Layout;
use crate::store::Store;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex};

thread_local! {
    /// Keeps one alive, since the next call is most often on the same client.
    static LATEST: Cell<Option<Rc<Session>>> = const { Cell::new(None) };
    /// Nothing tells of a client that has been collected, so all share one limit.
    static MEMORIES: Arc<Mutex<Memories>> = Arc::default();
    static CLIENTS: RefCell<BTreeMap<u64, Weak<Session>>> = RefCell::default();
    static STORES: RefCell<BTreeMap<u64, Weak<SharedStore>>> = RefCell::default();
}

/// A client that is in use.
pub(super) struct Session {
    id: u64,
    store: Rc<SharedStore>,
    pub(super) client: Client,
}

impl Drop for Session {
    fn drop(&mut self) {
        CLIENTS.with_borrow_mut(|clients| clients.remove(&self.id));
    }
}

/// A store that is in use. Its clients share one gate.
struct SharedStore {
    id: u64,
    store: Store,
}

impl Drop for SharedStore {
    fn drop(&mut self) {
        STORES.with_borrow_mut(|stores| stores.remove(&self.id));
    }
}

impl Session {
    /// Shares the client, or else its store, with the operations that are using it already.
    pub(super) fn open(state: &ClientState) -> Result<Rc<Self>> {
        let (id, store_id) = (state.id() as u64, state.store_id() as u64);
        if let Some(session) = CLIENTS.with_borrow(|clients| clients.get(&id)?.upgrade()) {
            return Ok(session);
        }
        let settings: ClientSettings = read(&state.settings())?;
        // Nothing is known of a store that a user has written.
        let check_store =
            if matches!(settings.store, StoreSettings::Custom { .. }) { Some(true) } else { settings.check_store };
        let store = match STORES.with_borrow(|stores| stores.get(&store_id)?.upgrade()) {
            Some(shared) => shared,
            None => {
                let store = store(settings.store, state.quirks())?.limits(settings.limits)?;
                Rc::new(SharedStore { id: store_id, store })
            }
        };
        STORES.with_borrow_mut(|stores| stores.insert(store_id, Rc::downgrade(&store)));
        let layout = Layout::new(settings.prefix.as_deref().unwrap_or(DEFAULT_PREFIX))?;
        let host: Arc<dyn Host> = if settings.rehearsal { Arc::new(RehearsalHost) } else { Arc::new(JsHost) };
        let bucket = Bucket {
            listener: settings.listening.then(|| Box::new(report) as _),
            print: |text| emit(Output::Print { text: text.to_owned() }),
            timeout_ms: TIMEOUT.parse_given(settings.timeout)?.unwrap_or(DEFAULT_TIMEOUT_MS),
            retention_ms: RETENTION.parse_given(settings.retention)?,
            check_store,
            on_queued: |queue| emit(Output::Queued { queue }),
            ..Bucket::new(store.store.clone(), layout, host)
        };
        let client =
            Client::new(bucket, settings.label, Lines::sharing(MEMORIES.with(Arc::clone), id), state::find_zone)?;
        let session = Rc::new(Self { id, store, client });
        CLIENTS.with_borrow_mut(|clients| clients.insert(id, Rc::downgrade(&session)));
        LATEST.set(Some(session.clone()));
        Ok(session)
    }

    /// Runs `step` with the client's state at hand, and saves what it learned about the store.
    pub(super) fn lend<T>(&self, state: ClientState, step: impl FnOnce() -> T) -> T {
        let quirks = &self.store.store.quirks;
        let before = quirks.get();
        let (output, state) = state::lend(state, step);
        if let Some(state) = state.filter(|_| quirks.get() != before) {
            state.set_quirks(&serde_json::to_string(&quirks.get()).unwrap_or_default());
        }
        output
    }
}

fn report(&Event { kind, name, token, message, topic, ahead, .. }: &Event<'_>) {
    emit(Output::Event {
        event: kind.as_str(),
        name: name.to_owned(),
        token,
        message: message.map(str::to_owned),
        topic,
        ahead,
    });
}
