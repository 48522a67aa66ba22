//! Reads the calls and returns of a history from stdin, in order, and prints each record whose history is not linearizable.
//!
//! A line is `RECORD NUMBER call|return KIND TOKEN SAW WROTE`, and a call and its return share the number. A value is its
//! id, `-` is no value, and `?` is any.

use std::collections::BTreeMap;
use todc_utils::{Action, History, Specification, WGLChecker};

#[derive(Clone, Debug)]
struct Operation {
    kind: &'static str,
    token: u64,
    saw: &'static str,
    wrote: &'static str,
}

/// One name, as a caller may think of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Lease {
    value: &'static str,
    /// Of the latest acquisition.
    token: u64,
    /// No update has ended that term.
    is_open: bool,
}

impl Specification for Lease {
    type State = Self;
    type Operation = Operation;

    fn init() -> Self {
        Self { value: "-", token: 0, is_open: false }
    }

    fn apply(&Operation { kind, token, saw, wrote }: &Operation, lease: &Self) -> (bool, Self) {
        let (is_allowed, next) = match kind {
            "read" => (true, *lease),
            "acquire" => (token > lease.token, Self { token, is_open: true, ..*lease }),
            "write" => (token == lease.token && lease.is_open, Self { value: wrote, ..*lease }),
            "update" | "take" => {
                (true, Self { value: wrote, is_open: lease.is_open && wrote == lease.value, ..*lease })
            }
            _ => panic!("there is no kind of call {kind:?}"),
        };
        (is_allowed && (saw == "?" || saw == lease.value), next)
    }
}

fn main() {
    let input = std::io::read_to_string(std::io::stdin()).expect("stdin is text").leak();
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    for line in input.lines() {
        let [record, number, side, kind, token, saw, wrote] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line:?} does not have seven fields")
        };
        let operation = Operation { kind, token: token.parse().expect("a token is a number"), saw, wrote };
        let action = if side == "call" { Action::Call(operation) } else { Action::Response(operation) };
        histories.entry(record).or_default().push((number.parse().expect("a call has a number"), action));
    }
    for (record, actions) in histories {
        if !WGLChecker::<Lease>::is_linearizable(History::from_actions(actions)) {
            println!("{record}");
        }
    }
}
