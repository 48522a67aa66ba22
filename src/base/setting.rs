//! What env files leave in a value. A shell removes quotes and comments and expands variables, but `docker --env-file`
//! and others pass the line on as it is, so two machines with one file could address different places.

use super::error::{Error, Result};

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// `what` starts a sentence. The message never repeats `text`, which may hold a secret.
pub(crate) fn refuse_leftovers(what: &str, text: &str) -> Result<()> {
    let bare = text.trim_ascii().trim_end_matches('/');
    let starts_comment = |word: &str| word.starts_with(['#', ';']) || word.contains("/#");
    let starts_variable = |rest: &str| rest.starts_with(|next: char| next.is_ascii_alphabetic() || "{(".contains(next));
    let problem = if bare.split_ascii_whitespace().any(starts_comment) {
        "has a comment in it, as an env file can leave one. Put the comment on a line of its own."
    } else if bare.starts_with(QUOTES) || bare.ends_with(QUOTES) {
        "has quotes around it, as an env file can leave them. Remove the quotes."
    } else if bare.split('$').skip(1).any(starts_variable) {
        "has a $ variable that was not expanded, as an env file can leave one. Write its value."
    } else {
        return Ok(());
    };
    Err(Error::invalid([what, " ", problem].concat()))
}

/// White space, or a mark with no width that copying brings along.
pub(crate) fn is_invisible(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}'..='\u{200f}' | '\u{feff}')
}
