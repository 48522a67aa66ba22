//! R2 undoes an object's encoding for a reader that does not accept it.

use super::*;

const DOWNLOAD: Action<'static> = Action::Get { limit: 100, opaque: true };

#[test]
fn an_object_that_r2_decoded_is_read_again_as_it_is_stored() {
    for decoded in [&[("etag", "W/\"e\"")][..], &[("etag", "\"e\""), ("transfer-encoding", "chunked")]] {
        for (action, etag) in [(DOWNLOAD, "\"e\""), (DOWNLOAD, "W/\"e\""), (Action::Head, "\"e\"")] {
            let stored = answer(200, &[("etag", etag), ("content-encoding", "gzip")], "zipped");
            let rig = Rig::new(r2());
            let object = rig.call("k", &action, &[answer(200, decoded, "plain"), stored]).unwrap().object.unwrap();
            assert_eq!(object.headers.content_encoding.as_deref(), Some("gzip"));
            assert_eq!(
                (header(&rig.sent(1), "accept-encoding"), header(&rig.sent(1), "range")),
                (Some("gzip, br"), None)
            );
        }
    }
}

#[test]
fn a_plain_object_is_read_once() {
    for headers in [&[("etag", "\"e\"")][..], &[("etag", "W/\"e\""), ("content-encoding", "gzip")]] {
        let reply = Rig::new(r2()).call("k", &DOWNLOAD, &[answer(200, headers, "plain")]).unwrap();
        assert_eq!(reply.object.unwrap().headers.content_encoding, None);
    }
}
