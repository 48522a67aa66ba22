//! Warnings that no listener would hear. The first of each kind is printed.

use super::sync::lock;
use std::sync::Mutex;

/// For the whole process, since a server may make a client for each request.
static PRINTED: Mutex<Vec<&str>> = Mutex::new(Vec::new());

/// What to print, unless a warning of this kind has been printed or a `tracing` subscriber gets it.
pub(crate) fn text(kind: &'static str, name: &str, message: &str) -> Option<String> {
    #[cfg(feature = "tracing")]
    if !tracing::dispatcher::get_default(|current| current.is::<tracing::subscriber::NoSubscriber>()) {
        return None;
    }
    let mut printed = lock(&PRINTED);
    if printed.contains(&kind) {
        return None;
    }
    printed.push(kind);
    Some(format!("bucket-lease: {name}: {message} (Printed once. An event listener gets every warning instead.)"))
}

#[cfg(all(target_family = "wasm", any(feature = "reqwest", feature = "r2-binding")))]
pub(crate) fn print(text: &str) {
    web_sys::console::warn_1(&text.into());
}

#[cfg(not(all(target_family = "wasm", any(feature = "reqwest", feature = "r2-binding"))))]
pub(crate) fn print(text: &str) {
    use std::io::Write;
    // `eprintln!` would panic on a closed pipe.
    let _ = writeln!(std::io::stderr(), "{text}");
}
