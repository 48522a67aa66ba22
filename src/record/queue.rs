//! What a name's queue folder holds: waiters' places and readers. Each is a small record.

use crate::base::holder::Holder;
use serde::{Deserialize, Serialize};

const READER: &str = "reader.";

/// Whether others may hold at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "js", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Beside other readers.
    Shared,
    /// Alone.
    Exclusive,
}

/// One who holds a read-write lock, or has a place in a queue.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Participant {
    /// The name of the lease or lock.
    pub name: String,
    /// What it has, or wants.
    pub mode: Mode,
    /// It does not hold yet.
    pub waiting: bool,
    /// Who it is. For a waiter, the time is when it took its place.
    pub holder: Holder,
}

/// What the last part of a key in the folder says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    /// Places are served in the order of their keys.
    Place {
        number: u64,
        mode: Mode,
    },
    Reader,
}

impl Entry {
    pub(crate) fn file(self, nonce: &str) -> String {
        match self {
            Self::Place { number, mode } => {
                format!("{number:016}.{}.{nonce}", if mode == Mode::Shared { 's' } else { 'x' })
            }
            Self::Reader => [READER, nonce].concat(),
        }
    }

    /// `None` for anything else.
    pub(crate) fn of(file: &str) -> Option<Self> {
        if file.starts_with(READER) {
            return Some(Self::Reader);
        }
        let (number, rest) = file.split_once('.').filter(|(number, _)| number.len() == 16)?;
        let mode = if rest.starts_with("s.") { Mode::Shared } else { Mode::Exclusive };
        Some(Self::Place { number: number.parse().ok()?, mode })
    }
}
