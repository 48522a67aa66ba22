//! Warnings that no listener would hear. The first on each topic is printed.

use super::sync::lock;
use std::sync::Mutex;

/// For the whole process, since a server may make a client for each request.
static PRINTED: Mutex<Vec<&str>> = Mutex::new(Vec::new());

/// What to print, unless a warning on this topic has been printed or a `tracing` subscriber gets it.
pub(crate) fn text(topic: &'static str, name: &str, message: &str) -> Option<String> {
    #[cfg(feature = "tracing")]
    if !tracing::dispatcher::get_default(|current| current.is::<tracing::subscriber::NoSubscriber>()) {
        return None;
    }
    let mut printed = lock(&PRINTED);
    if printed.contains(&topic) {
        return None;
    }
    printed.push(topic);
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
