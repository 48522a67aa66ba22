//! The line's transitions, as tables. Jitter is at its least, so a poll of 50 ms comes after 25.

mod rig;

use rig::Found::{Crowded, Flagged, Held, Queued, Served, Vacant};
use rig::Input::{self, *};
use rig::Wants::*;

const LONG: u64 = 60_000;

/// Each row goes on from `start`.
fn table(start: &[Input], rows: &[(&str, &[Input])]) {
    for (row, inputs) in rows {
        rig::play(row, &[start, inputs].concat());
    }
}

#[test]
#[rustfmt::skip]
fn one_caller() {
    table(&[Arrives('a', Lease, 1_000), Next('a', "Read")], &[
        ("takes a vacant lease", &[Reads(Vacant), Next('a', "Take"), Sends('a'), Lands, Next('a', "Collect")]),
        ("tries again at once after a race", &[Reads(Vacant), Next('a', "Take"), Loses('a'), Next('a', "Take")]),
        ("polls a held one", &[Reads(Held), Next('a', "ReportBusy"), Next('a', "Wait 25"), At(25), Next('a', "Read")]),
        ("and ever more slowly", &[Reads(Held), Next('a', "ReportBusy"), At(25), Next('a', "Read"), Reads(Held), Next('a', "Wait 75")]),
        ("and in a crowd by its size, or half of its wait", &[At(10), Reads(Crowded), Next('a', "ReportBusy"), Next('a', "Wait 257")]),
        ("is BUSY only on a last read", &[Reads(Held), Next('a', "ReportBusy"), At(1_000), Next('a', "Read"), Reads(Held), Next('a', "Busy")]),
        ("takes it on that read", &[Reads(Held), At(1_000), Next('a', "Read"), Reads(Vacant), Next('a', "Take")]),
        ("stops", &[Reads(Vacant), Stopped('a', "Stopped")]),
        ("collects what it has won, even if stopped", &[Reads(Vacant), Next('a', "Take"), Sends('a'), Lands, Stopped('a', "Collect")]),
        ("reads after a write that failed", &[Reads(Vacant), Next('a', "Take"), Sends('a'), Fails('a'), Next('a', "Wait 25"), At(25), Next('a', "Read")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_caller_with_no_wait_behind_one_that_keeps_losing() {
    let six_races = [Next('a', "Take"), Loses('a')].repeat(6);
    table(&[&[Arrives('a', Lease, LONG), Next('a', "Read"), Reads(Vacant)], &six_races[..], &[Next('a', "Take")]].concat(), &[
        ("is BUSY for a race during its call", &[Arrives('b', Lease, 0), Loses('a'), Next('a', "Take"), Loses('a'), Next('b', "ReportBusy"), Next('b', "Busy")]),
        ("and not for one that may be older", &[Loses('a'), Next('a', "Take"), Arrives('b', Lease, 0), Loses('a'), Next('b', "Wait 1000")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_caller_behind_another() {
    table(&[Arrives('a', Lease, LONG), Arrives('b', Lease, LONG), Next('a', "Read"), Next('b', "ReportBusy")], &[
        ("sends nothing", &[Next('b', "Wait"), Reads(Vacant), Next('b', "Wait"), Next('a', "Take"), Next('b', "Wait")]),
        ("takes over from one that has left", &[Leaves('a'), Woke('b'), Next('b', "Read")]),
        ("gives back what that one won", &[Reads(Vacant), Next('a', "Take"), Sends('a'), Leaves('a'), Lands, Next('b', "GiveBack")]),
        ("fails by its own deadline if the store never answered", &[Fails('a'), At(10_000), Next('b', "Failed")]),
        ("waits out an outage if it has", &[Reads(Held), Fails('a'), At(10_000), Next('b', "Wait"), At(70_000), Next('b', "Failed")]),
        ("is passed by a thief", &[Reads(Held), Next('a', "ReportBusy"), Arrives('c', Steal, 0), Next('c', "Take")]),
        ("with no wait, hears once the other has won", &[
            Arrives('c', Lease, 0), Reads(Vacant), Next('a', "Take"), Next('c', "Wait"), Sends('a'), Lands, Next('c', "ReportBusy"), Next('c', "Busy"),
        ]),
    ]);
}

#[test]
#[rustfmt::skip]
fn passing_on() {
    let a_holds = [Arrives('a', Lease, 0), Next('a', "Read"), Reads(Vacant), Next('a', "Take"), Sends('a'), Lands, Next('a', "Collect"), Leaves('a')];
    table(&a_holds, &[
        ("needs a caller", &[Successor(None), Arrives('r', PassOn, 0), Next('r', "Done")]),
        ("who wants the lease itself", &[Arrives('b', Update, LONG), Arrives('c', Lease, LONG), Successor(None)]),
        ("and who has seen the queue, if it is fair", &[Arrives('b', Fair, LONG), Successor(None), Next('b', "List"), Lists(0), Successor(Some('b'))]),
        ("and has nobody ahead in it", &[Arrives('b', Fair, LONG), Next('b', "List"), Lists(1), Successor(None)]),
    ]);
    table(&[&a_holds[..], &[Arrives('b', Lease, LONG), Successor(Some('b')), Arrives('r', PassOn, 250), Sends('b'), Lands]].concat(), &[
        ("ends when the term is collected", &[Next('r', "Wait 250"), Next('b', "Collect"), Woke('r'), Next('r', "Done")]),
        ("gives it back if the caller has left", &[Leaves('b'), Next('r', "GiveBack")]),
        ("or is too slow", &[At(250), Next('r', "GiveBack"), Next('b', "Wait")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn reads_and_updates_are_shared() {
    table(&[], &[
        ("by those who came before the read began", &[
            Arrives('a', Look, 0), Arrives('b', Look, 0), Next('a', "Read"), Next('b', "Wait"), Reads(Held), Woke('b'), Next('b', "Judge"),
        ]),
        ("and by no others", &[Arrives('a', Look, 0), Next('a', "Read"), Arrives('b', Look, 0), Next('b', "Wait"), Reads(Held), Next('a', "Judge"), Next('b', "Read")]),
        ("unless that read hangs", &[Arrives('a', Look, 0), Arrives('b', Look, 0), Next('a', "Read"), Next('b', "Wait 5000"), At(5_000), Next('b', "Read")]),
        ("a new task guesses, and its twin reads", &[Arrives('a', Task, 0), Next('a', "Judge"), Next('a', "Take"), Arrives('b', Task, 0), Next('b', "Read")]),
        ("one write takes every change", &[
            Arrives('a', Update, LONG), Arrives('b', Lease, LONG), Arrives('c', Update, LONG), Next('a', "Read"), Reads(Vacant),
            Next('a', "Update"), Updates("ac"), Next('c', "Done"), Next('a', "Done"),
        ]),
        ("a change takes the lease to wait for readers", &[Arrives('a', Update, LONG), Next('a', "Read"), Reads(Flagged), Next('a', "Take")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn the_queue() {
    table(&[], &[
        ("a lock does not look at it", &[Arrives('a', Lock, LONG), Next('a', "Read"), Reads(Vacant), Next('a', "Take")]),
        ("unless the record says to", &[Arrives('a', Lock, LONG), Next('a', "Read"), Reads(Queued), Next('a', "List")]),
        ("or there may be readers", &[Arrives('a', Lock, LONG), Next('a', "Read"), Reads(Flagged), Next('a', "List")]),
        ("or it has to wait", &[Arrives('a', Lock, LONG), Next('a', "Read"), Reads(Held), Next('a', "List")]),
        ("a fair caller looks first", &[Arrives('a', Fair, LONG), Next('a', "List"), Lists(0), Next('a', "Read"), Reads(Vacant), Next('a', "Take")]),
        ("with no wait, it only clears the dead", &[Arrives('a', Fair, 0), Next('a', "List"), Lists(1), Next('a', "Sweep")]),
        ("callers side by side share a place", &[
            Arrives('a', Fair, LONG), Arrives('b', Fair, LONG), Next('a', "List"), Lists(1), Next('a', "ReportBusy"), Next('a', "StorePlace 2"),
            Next('b', "ReportBusy"), Next('b', "Wait"), Leaves('a'), At(1_000), Next('b', "StorePlace 1"),
        ]),
        ("one that stands still is swept", &[
            Arrives('a', Fair, LONG), Next('a', "List"), Lists(1), Next('a', "ReportBusy"), Next('a', "StorePlace 1"), Next('a', "Wait 20"),
            At(1_000), Next('a', "Read"), Reads(Held), Next('a', "Wait 1250"), At(1_250), Next('a', "Read"), Reads(Held),
            At(2_000), Next('a', "Read"), Reads(Held), At(3_000), Next('a', "Read"), Reads(Held), At(4_000), Next('a', "Read"), Reads(Held),
            At(5_000), Next('a', "List"), Lists(1), Next('a', "Sweep"),
        ]),
        ("the second in it learns from the record that the first has been served", &[
            Arrives('a', Fair, LONG), Next('a', "List"), Lists(1), Next('a', "ReportBusy"), Next('a', "StorePlace 1"),
            At(20), Next('a', "Read"), Reads(Served), Next('a', "Take"),
        ]),
        ("a head that has lost its term goes from its line's first place", &[
            Arrives('a', Lock, LONG), Next('a', "Read"), Reads(Vacant), Next('a', "Take"), Sends('a'), Lands, Next('a', "Collect"),
            Arrives('b', Lock, LONG), Next('b', "List"), Lists(0), Next('b', "ReportBusy"), Next('b', "StorePlace 1"),
            Arrives('c', Fair, LONG), Next('c', "List"), ListsLater,
            Next('a', "ReportBusy"), Next('a', "StorePlace 2"), Successor(Some('a')),
        ]),
        ("readers go in together, up to a writer", &[
            Arrives('a', Share, LONG), Arrives('b', Share, LONG), Arrives('c', Lock, LONG), Arrives('d', Share, LONG),
            Next('a', "Share 2"), Admits("ab"), Next('b', "Shared"), Next('a', "Shared"), Next('c', "Read"),
        ]),
    ]);
}
