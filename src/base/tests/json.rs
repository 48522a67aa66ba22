//! `json::parse` reads what serde_json writes.

use super::{Dice, for_seeds};
use crate::base::json::{self, Json};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Unit,
    Raw(Json),
    Pair(u64, Option<String>),
    Fields { signed: i64, flag: bool, names: BTreeMap<String, u16> },
    List(Vec<Shape>),
}

#[derive(Debug, PartialEq, Deserialize)]
struct Count {
    count: u32,
}

fn any_shape(dice: &mut Dice, depth: u64) -> Shape {
    let text = |dice: &mut Dice| dice.pick(&["", "null", "\"\\\n", "é😀\u{1}"]).to_owned();
    match dice.below(if depth == 0 { 4 } else { 5 }) {
        0 => Shape::Unit,
        1 => Shape::Raw(serde_json::from_str(dice.pick(&["null", "1.50e400", "[{ }]", "\"\\ud800\""])).unwrap()),
        2 => Shape::Pair(dice.pick(&[0, 7, u64::MAX]), (dice.below(2) == 0).then(|| text(dice))),
        3 => Shape::Fields {
            signed: dice.pick(&[i64::MIN, -1, 0, i64::MAX]),
            flag: dice.below(2) == 0,
            names: (0..dice.below(3)).map(|_| (text(dice), u16::MAX)).collect(),
        },
        _ => Shape::List((0..dice.below(4)).map(|_| any_shape(dice, depth - 1)).collect()),
    }
}

#[test]
fn every_shape_reads_back_with_or_without_white_space() {
    for_seeds(500, |dice| {
        let shape = any_shape(dice, 3);
        for text in [serde_json::to_string(&shape), serde_json::to_string_pretty(&shape)] {
            assert_eq!(json::parse::<Shape>(&text.unwrap()).unwrap(), shape);
        }
    });
}

#[test]
fn a_struct_is_one_whole_object_whose_last_member_of_a_name_counts() {
    assert_eq!(json::parse::<Count>(r#" {"count":1,"other":[],"c\u006funt":2} "#).unwrap(), Count { count: 2 });
    for text in ["", "[1]", "null", "{}", r#"{"count":1"#, r#"{"count":1}{}"#, r#"{"count":1,"other":[}"#] {
        assert!(json::parse::<Count>(text).is_err(), "{text}");
    }
}

#[test]
fn a_number_is_an_integer_within_its_type() {
    for number in ["-1", "4294967296", "1.0", "1e2", "01", "+1", "\"1\"", "null", "true", "[1]"] {
        assert!(json::parse::<Count>(&format!(r#"{{"count":{number}}}"#)).is_err(), "{number}");
    }
}
