use crate::base::tests::for_seeds;
use crate::register::keys::{Kind, Layout, MAX_KEY_BYTES};
use std::collections::BTreeMap;

/// Chosen so that one name often looks like the escape of another.
const PIECES: [&str; 16] = ["a", "A", ".", "/", "~", "~~", "2F", "2E", "7E", "%", " ", "+", "é", "😀", "\0", ".json"];

fn layout() -> Layout {
    Layout::new("p").unwrap()
}

fn segment(name: &str) -> String {
    let key = layout().record(Kind::Lease, name).unwrap().key;
    key.strip_prefix("p/leases/").unwrap().strip_suffix(".json").unwrap().to_owned()
}

#[test]
fn a_short_name_can_be_read_back_from_its_segment() {
    for_seeds(5_000, |dice| {
        let name = dice.text(&PIECES, 12);
        let as_url = segment(&name).replace('~', "%");
        assert_eq!(percent_encoding::percent_decode_str(&as_url).decode_utf8().unwrap(), name);
    });
}

#[test]
fn names_of_any_length_get_one_plain_segment_each() {
    let mut owners = BTreeMap::new();
    for_seeds(5_000, |dice| {
        let name = "x".repeat(dice.pick(&[0, 130, 190, 195, 480])) + &dice.text(&PIECES, 6);
        let found = segment(&name);
        assert!(found.len() <= 200 && !found.starts_with('.'), "{found}");
        assert!(found.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-~".contains(&byte)), "{found}");
        // A name that spells another's segment is the likeliest to collide with it.
        for name in [name, found] {
            assert_eq!(*owners.entry(segment(&name)).or_insert(name.clone()), name);
        }
    });
}

#[test]
fn a_listing_by_the_start_of_a_name_covers_its_record() {
    for_seeds(2_000, |dice| {
        let name = dice.text(&PIECES, 100);
        let start = &name[..name.floor_char_boundary(dice.below(name.len() as u64 + 1) as usize)];
        assert!(layout().record(Kind::Once, &name).unwrap().key.starts_with(&layout().records(Kind::Once, start)));
    });
}

#[test]
fn an_accepted_key_is_outside_the_prefix_and_survives_a_url() {
    let mut accepted = 0;
    for_seeds(5_000, |dice| {
        let key = dice.text(&["p", "a", "/", ".", "\\", "\n", "é"], 6);
        if layout().check_user_key(&key, MAX_KEY_BYTES).is_ok() {
            accepted += 1;
            assert_ne!(key.split('/').next(), Some("p"));
            assert!(!key.contains('\n') && key.split('/').all(|part| !["", ".", ".."].contains(&part)), "{key:?}");
        }
    });
    assert!(accepted > 500);
}
