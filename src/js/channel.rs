//! Between the operation that is being stepped and JavaScript: outputs one way, answers the other.

use super::input::{Answer, KeptBytes};
use super::output::{Effect, Output, Outputs, Payload};
use crate::base::error::{Error, Result};
use crate::base::host::BoxFuture;
use crate::store::{Body, HostBody, Progress};
use futures_channel::oneshot;
use js_sys::{Array, Uint8Array};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::{JsCast, JsValue, UnwrapThrowExt, wasm_bindgen};

#[wasm_bindgen]
extern "C" {
    type Carrier;
    #[wasm_bindgen(method, setter)]
    fn set_attached(this: &Carrier, attached: JsValue);
}

type Answered = (Answer, Option<Body>);

struct Unanswered {
    sender: oneshot::Sender<Answered>,
    progress: Option<Progress>,
}

thread_local! {
    static OUTPUTS: RefCell<Vec<(Output, Option<JsValue>)>> = RefCell::default();
    static LAST_EFFECT: Cell<u32> = const { Cell::new(0) };
    static UNANSWERED: RefCell<BTreeMap<u64, Box<Unanswered>>> = RefCell::default();
}

pub(super) fn emit(output: Output) {
    emit_with(output, None);
}

/// `attached` is too long to go inside the output's JSON, where it would be escaped and unescaped.
pub(super) fn emit_with(output: Output, attached: Option<JsValue>) {
    OUTPUTS.with_borrow_mut(|outputs| outputs.push((output, attached)));
}

pub(super) fn take_outputs() -> Ts<Outputs> {
    let (outputs, attached): (_, Vec<_>) = OUTPUTS.take().into_iter().unzip();
    let outputs = Outputs(outputs).into_ts().unwrap_throw();
    for (index, attached) in (0..).zip(attached) {
        if let Some(attached) = attached {
            outputs.js_value().unchecked_into::<Array>().get(index).unchecked_into::<Carrier>().set_attached(attached);
        }
    }
    outputs
}

/// Asks for `effect` when first polled, and cancels it if dropped unanswered.
pub(super) fn perform(effect: Effect) -> impl Future<Output = Answered> {
    perform_with(effect, None, None)
}

/// With the effect's `body`. Counts in `progress` what arrives before the answer.
pub(super) async fn perform_with(effect: Effect, body: Option<&Body>, progress: Option<Progress>) -> Answered {
    struct CancelOnDrop(u32);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            if UNANSWERED.with_borrow_mut(|effects| effects.remove(&self.0.into())).is_some() {
                emit(Output::Cancel { id: self.0 });
            }
        }
    }

    let id = LAST_EFFECT.replace(LAST_EFFECT.get().wrapping_add(1));
    let (sender, receiver) = oneshot::channel();
    UNANSWERED.with_borrow_mut(|effects| effects.insert(id.into(), Box::new(Unanswered { sender, progress })));
    let _cancel = CancelOnDrop(id);
    let attached = body.map(|body| match body {
        Body::Host(kept) => kept.id().into(),
        Body::Bytes(bytes) => Uint8Array::new_from_slice(bytes).into(),
    });
    emit_with(Output::Perform { id, effect }, attached);
    receiver.await.unwrap_or((Answer::Done, None))
}

pub(super) fn deliver(id: u32, answer: Answer, body: Option<Body>) {
    if let Answer::Received(bytes) = answer {
        UNANSWERED
            .with_borrow(|effects| effects.get(&id.into())?.progress.as_ref().map(|progress| progress.add(bytes)));
    } else if let Some(effect) = UNANSWERED.with_borrow_mut(|effects| effects.remove(&id.into())) {
        let _ = effect.sender.send((answer, body));
    }
}

impl From<KeptBytes> for Body {
    fn from(kept: KeptBytes) -> Self {
        Self::Host(Arc::new(kept))
    }
}

impl HostBody for KeptBytes {
    fn id(&self) -> u32 {
        self.id
    }

    fn size(&self) -> usize {
        self.size
    }

    fn sha256(&self) -> BoxFuture<'_, Result<[u8; 32]>> {
        Box::pin(async {
            let (_, digest) = perform(Effect::Sha256 { body: Payload::Kept(self.id) }).await;
            digest.and_then(|digest| digest.bytes()?.as_ref().try_into().ok()).ok_or_else(|| {
                Error::invalid("This bucket needs checksums, and crypto.subtle is missing. Serve the page by HTTPS.")
            })
        })
    }
}

impl Drop for KeptBytes {
    fn drop(&mut self) {
        emit(Output::Free { id: self.id });
    }
}
