use crate::base::error::ErrorCode;
use crate::base::tests::{Dice, for_seeds};
use crate::record::format::{HolderEntry, Record};
use crate::record::status::TermEnd;
use serde_json::{Value, json};

const ENDS: [TermEnd; 4] = [TermEnd::Released, TermEnd::Failed, TermEnd::Expired, TermEnd::Revoked];

fn text(dice: &mut Dice) -> String {
    dice.text(&["a", "\"", "\\", "\n", "\0", "é", "😀", "}", ","], 5)
}

fn any_json(dice: &mut Dice) -> Value {
    match dice.below(6) {
        0 => Value::Null,
        1 => json!(dice.below(2) == 0),
        2 => json!(dice.below(u64::MAX)),
        3 => json!([any_json(dice), -0.5]),
        4 => json!({ text(dice): any_json(dice), "token": 1 }),
        _ => json!(text(dice)),
    }
}

/// Adds some of the `optional` fields.
fn extended(dice: &mut Dice, mut object: Value, optional: Value) -> Value {
    for (name, value) in optional.as_object().unwrap() {
        if dice.below(2) == 0 {
            object[name] = value.clone();
        }
    }
    object
}

fn any_record(dice: &mut Dice) -> Value {
    let term = |dice: &mut Dice| {
        let (label, end) = (text(dice), dice.pick(&ENDS).as_str());
        json!({ "token": dice.below(1 << 52), "label": label, "end": end, "last_write": text(dice) })
    };
    let history: Value = (0..dice.below(4)).map(|_| term(dice)).collect();
    let holder = json!({ "id": text(dice), "label": text(dice), "ttl_ms": dice.below(1 << 32), "acquired_at": 5 });
    let info = json!({ "info": any_json(dice), "count": 2 });
    let run = json!({ "fingerprint": text(dice), "attempted_period": 0, "finished": { "token": 3, "at": 2 } });
    let optional = json!({
        "holder": extended(dice, holder, info),
        "value": any_json(dice),
        "run": extended(dice, json!({ "state": "finished", "attempt": 1 }), run),
        "pending": "7-abc", "readers": true, "queued": true,
    });
    let record = json!({
        "format": 2, "name": text(dice), "token": dice.below(1 << 52), "write": text(dice), "holder": null,
        "history": history, "pending": null,
    });
    extended(dice, record, optional)
}

#[test]
fn a_record_is_written_as_it_was_read() {
    for_seeds(1_000, |dice| {
        let given = any_record(dice);
        let body = if dice.below(2) == 0 { format!("{given}") } else { format!("{given:#}") };
        let written = Record::parse("key", body.as_bytes(), 0).unwrap().to_json().unwrap();
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), given);
    });
}

#[test]
fn a_value_keeps_its_precision_and_depth() {
    for value in ["1.00000000000000000000001e999".to_owned(), "[".repeat(5_000) + &"]".repeat(5_000)] {
        let body = format!(r#"{{"format":1,"name":"n","token":1,"write":"w","value":{value}}}"#);
        assert!(Record::parse("key", body.as_bytes(), 0).unwrap().to_json().unwrap().contains(&value));
    }
}

#[test]
fn a_damaged_record_is_corrupt_or_is_still_a_record() {
    let mut outcomes = [0, 0];
    for_seeds(3_000, |dice| {
        let mut body = any_record(dice).to_string().into_bytes();
        let at = dice.below(body.len() as u64) as usize;
        match dice.below(3) {
            0 => body.truncate(at),
            1 => body[at] = dice.below(256) as u8,
            _ => body.insert(at, dice.pick(b"\"{}[],:-.9e")),
        }
        let parsed = Record::parse("key", &body, 0);
        outcomes[usize::from(parsed.is_ok())] += 1;
        match parsed {
            Ok(record) => {
                assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok());
                let written = record.to_json().unwrap();
                assert_eq!(Record::parse("key", written.as_bytes(), 0).unwrap().to_json().unwrap(), written);
            }
            Err(error) => assert_eq!(error.code(), ErrorCode::Corrupt),
        }
    });
    assert!(outcomes.iter().all(|count| *count > 100), "{outcomes:?}");
}

#[test]
fn the_history_keeps_the_last_16_terms_and_8_older_ones_that_were_cut_short() {
    for_seeds(100, |dice| {
        let (mut record, mut all) = (Record::default(), Vec::new());
        let ends = &ENDS[..1 + dice.below(4) as usize];
        for token in 1..80 {
            let end = dice.pick(ends);
            record = record.acquired(HolderEntry::default());
            record.end_term(end);
            all.push((token, end));

            let (older, recent) = all.split_at(all.len().saturating_sub(16));
            let cut_short: Vec<_> = older.iter().copied().filter(|(_, end)| ENDS[2..].contains(end)).collect();
            let expected = [&cut_short[cut_short.len().saturating_sub(8)..], recent].concat();
            assert_eq!(record.history.entries().map(|term| (term.token, term.end)).collect::<Vec<_>>(), expected);
        }
    });
}
