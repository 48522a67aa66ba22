//! Reading a stored record, of this format or an earlier one.

use super::format::{Format, Record, directory_token, not_a_record};
use super::format_1;
use crate::base::error::{Error, ErrorCode, Result, quoted};
use crate::base::json::MAX_SAFE_INTEGER;
use serde::Deserialize;

impl Record {
    /// `now` is the store's time, or else the caller's. serde's error is not kept, because it can quote the body.
    pub(crate) fn parse(key: &str, body: &[u8], now: u64) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u64,
        }
        // serde would also take an array for a struct.
        let text = str::from_utf8(body).ok().filter(|text| text.trim_start().starts_with('{'));
        let (text, Format(known)) = (text.ok_or_else(|| not_a_record(key))?, Format::default());
        let record = match serde_json::from_str::<Self>(text) {
            Ok(record) if record.format == Format(known) => Some(record),
            _ => match serde_json::from_str(text) {
                Ok(AnyFormat { format: 1 }) => format_1::migrate(key, text, now),
                Ok(AnyFormat { format }) if format > known => {
                    let problem = format!("has format {format}, and this version of bucket-lease reads format {known}");
                    return Err(Error::new(ErrorCode::Corrupt, format!("{} {problem}. Upgrade it.", quoted(key))));
                }
                _ => None,
            },
        };
        record.filter(Self::is_well_formed).ok_or_else(|| not_a_record(key))
    }

    fn is_well_formed(&self) -> bool {
        let holder = self.holder.as_ref().map(|holder| holder.ttl_ms.max(holder.acquired_at).max(holder.count));
        let finished = self.run.finished.map(|finish| finish.token.max(finish.at).max(finish.period.unwrap_or(0)));
        let tokens = self.history.entries().map(|term| term.token).chain([self.token]).max();
        let numbers = [
            tokens,
            self.token_floor,
            holder,
            self.value_end.map(|end| end.at),
            Some(self.run.attempt),
            self.run.attempted_period,
            finished,
        ];
        numbers.iter().all(|number| *number <= Some(MAX_SAFE_INTEGER))
            && self.pending.as_deref().is_none_or(|directory| directory_token(directory).is_some())
    }
}
