//! Seeded checks over many inputs.

use super::listings::{LAST_PAGE, listed, listing};
use super::*;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

struct Seeded(u64);

impl Seeded {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 24) % bound
    }

    fn text(&mut self, pieces: &[&str]) -> String {
        (0..=self.below(7)).map(|_| pieces[self.below(pieces.len() as u64) as usize]).collect()
    }
}

#[test]
fn any_key_survives_a_url_and_a_listing() {
    let pieces = ["a", "/", "x.", " ", "+", "%", "%2F", "?", "#", "&", "<", "\\", "\0", "\n", "é", "中", "🔒"];
    let (mut seeded, rig) = (Seeded(1), Rig::new(aws()));
    for _ in 0..300 {
        let key = seeded.text(&pieces);
        let url = rig.request(&key, &GET).url;
        let path = url.strip_prefix("https://data.s3.eu-west-1.amazonaws.com/").unwrap();
        assert!(path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/%.".contains(&byte)), "{url}");
        assert_eq!(percent_decode_str(path).decode_utf8().unwrap(), key);

        let encoded = utf8_percent_encode(&key, NON_ALPHANUMERIC).to_string().replace("%20", "+");
        let body = listing(&[&encoded], &format!("<EncodingType>url</EncodingType>{LAST_PAGE}"));
        assert_eq!(listed(&rig, &key, &body).unwrap().0, [key]);
    }
}

#[test]
fn any_endpoint_is_refused_or_can_be_signed_for() {
    let pieces = ["a", "B", "1", "data", ".", ".", "/", ":", ":80", "[::1]", "[", "@", "?", "%", "é", ".amazonaws.com"];
    let mut seeded = Seeded(2);
    let mut accepted = 0;
    for _ in 0..3000 {
        let endpoint = format!("http://{}", seeded.text(&pieces));
        let settings = || S3::new("data").endpoint(&endpoint).credentials(credentials());
        if settings().transport(Script::default()).build().is_ok() {
            let url = Rig::new(settings()).request("k", &GET).url;
            assert!(url.ends_with("/data/k") && !url.contains(['@', '?', '%']), "{endpoint}: {url}");
            // The host that is signed must be the one that is sent.
            #[cfg(feature = "reqwest")]
            assert_eq!(reqwest::Url::parse(&url).map(String::from), Ok(url), "{endpoint}");
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
