//! What JavaScript keeps for a client, and lends to the core for one step at a time.

use super::settings::ClientSettings;
use crate::record::local_time::Zone;
use std::cell::RefCell;
use tsify::Ts;
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "
export type Json = unknown;
export interface ClientState {
  readonly id: number;
  readonly storeId: number;
  readonly settings: ClientSettings;
  quirks: string | undefined;
  utcOffset(zone: string, epochMs: number): number | undefined;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "ClientState")]
    pub type ClientState;
    #[wasm_bindgen(method, getter)]
    pub(super) fn id(this: &ClientState) -> f64;
    #[wasm_bindgen(method, getter = storeId)]
    pub(super) fn store_id(this: &ClientState) -> f64;
    #[wasm_bindgen(method, getter)]
    pub(super) fn settings(this: &ClientState) -> Ts<ClientSettings>;
    #[wasm_bindgen(method, getter)]
    pub(super) fn quirks(this: &ClientState) -> Option<String>;
    #[wasm_bindgen(method, setter)]
    pub(super) fn set_quirks(this: &ClientState, quirks: &str);
    #[wasm_bindgen(method, js_name = utcOffset)]
    pub(super) fn utc_offset(this: &ClientState, zone: &str, epoch_ms: f64) -> Option<i32>;
}

thread_local! {
    static LENT: RefCell<Option<ClientState>> = const { RefCell::new(None) };
}

/// Gives `state` back once `step` has run.
pub(super) fn lend<T>(state: ClientState, step: impl FnOnce() -> T) -> (T, Option<ClientState>) {
    LENT.set(Some(state));
    (step(), LENT.take())
}

/// `None` outside a step.
pub(super) fn with_lent<T>(ask: impl FnOnce(&ClientState) -> Option<T>) -> Option<T> {
    LENT.with_borrow(|state| ask(state.as_ref()?))
}

pub(super) fn find_zone(name: &str) -> Option<Box<dyn Zone>> {
    let name = utc_offset(name, 0).map(|_| name.to_owned())?;
    Some(Box::new(move |at| utc_offset(&name, at).unwrap_or(0)))
}

/// In seconds. `None` if there is no such zone.
fn utc_offset(zone: &str, epoch_s: i64) -> Option<i32> {
    with_lent(|state| state.utc_offset(zone, epoch_s as f64 * 1000.0))
}
