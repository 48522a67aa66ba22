//! Reading other crates' errors.

/// The innermost cause, which is the one that says something.
pub(super) fn explained(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
