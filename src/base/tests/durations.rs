use super::for_seeds;
use crate::base::duration::{FOREVER, TTL, WAIT};
use crate::base::error::ErrorCode;

#[test]
fn written_durations_add_up_to_the_millisecond() {
    let texts = ["0", "500ms", " 30 s\n", "00.007s", "1.5 min", "1h30m", "1h\u{a0}30m", "1.5 days", "2w"];
    let expected = [0, 500, 30_000, 7, 90_000, 5_400_000, 5_400_000, 129_600_000, 1_209_600_000];
    assert_eq!(texts.map(|text| WAIT.parse(text).unwrap()), expected);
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
    for text in ["", "30", "-1s", "1e3s", "1,5s", "1.2.3s", ".s", "s", "1M", "1 month", "1h 30", "1 2s", "1y", "banana"]
    {
        assert!(WAIT.parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn an_endless_duration_does_not_wrap_round() {
    assert_eq!(["18446744073709551615ms", "999999999999 weeks"].map(|text| WAIT.parse(text).unwrap()), [FOREVER; 2]);
    assert!(WAIT.parse("18446744073709551615s 1000ms").is_err());
    assert_eq!(WAIT.of(std::time::Duration::MAX).unwrap(), FOREVER);
}
