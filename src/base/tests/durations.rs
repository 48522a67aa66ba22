use super::for_seeds;
use crate::base::duration::{FOREVER, TTL, WAIT};
use crate::base::error::ErrorCode;

const UNITS: [(&str, u64); 9] = [
    ("ms", 1),
    ("s", 1_000),
    ("Seconds", 1_000),
    ("m", 60_000),
    ("min", 60_000),
    ("h", 3_600_000),
    ("HOURS", 3_600_000),
    ("days", 86_400_000),
    ("w", 604_800_000),
];

#[test]
fn written_durations_add_up_to_the_millisecond() {
    for_seeds(5_000, |dice| {
        let (mut text, mut expected) = (String::new(), 0);
        for _ in 0..=dice.below(3) {
            let (thousandths, (unit, scale)) = (dice.below(10_000_000), dice.pick(&UNITS));
            let (before, after) = (dice.pick(&["", " ", "\u{a0}"]), dice.pick(&["", " ", "\n"]));
            text += &format!("{}.{:03}{before}{unit}{after}", thousandths / 1000, thousandths % 1000);
            expected += thousandths * scale;
        }
        assert_eq!(WAIT.parse(&text).unwrap(), expected / 1000, "{text:?}");
    });
}

#[test]
fn any_text_is_a_ttl_in_range_or_an_error_that_says_the_range() {
    let pieces = ["0", "1", "30", "99999999999999999999", ".", " ", "-", "s", "ms", "d", "M", "e", "é", "\u{202f}"];
    let mut accepted = 0;
    for_seeds(10_000, |dice| match TTL.parse(&dice.text(&pieces, 5)) {
        Ok(ms) => {
            accepted += 1;
            assert!((1_000..=2_592_000_000).contains(&ms));
        }
        Err(error) => assert!(error.code() == ErrorCode::Invalid && error.message().contains("1 s to 30 days")),
    });
    assert!(accepted > 50);
}

#[test]
fn what_could_be_misread_is_refused() {
    for text in
        ["", "30", "-1s", "1e3s", "1,5s", "1.2.3s", ".s", "s", "1M", "1 month", "1h 30", "1 2s", "NaN", "banana"]
    {
        assert!(WAIT.parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn an_endless_duration_does_not_wrap_round() {
    assert_eq!(WAIT.parse("18446744073709551617 ms 99999999999999999999 weeks").unwrap(), FOREVER);
    assert_eq!(WAIT.of(std::time::Duration::MAX).unwrap(), FOREVER);
}
