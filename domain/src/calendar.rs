//! The shop's day, which reports, date filters and documents go by.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveTime, TimeDelta, Timelike};
use ciranda_kernel::Timestamp;
use serde::{Deserialize, Serialize};

/// The days whose year has four digits, so that their text sorts as they do.
pub const DAYS: RangeInclusive<NaiveDate> = RangeInclusive::new(
    NaiveDate::from_ymd_opt(0, 1, 1).expect("a date"),
    NaiveDate::from_ymd_opt(9999, 12, 31).expect("a date"),
);

/// A zone of the IANA database, such as `Europe/Berlin`. The default is UTC.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TimeZone(jiff::tz::TimeZone);

#[derive(Debug, thiserror::Error)]
#[error("there is no such time zone; write its IANA name, such as Europe/Berlin or UTC")]
pub struct UnknownZone;

impl TimeZone {
    /// The date in this zone at that moment.
    pub fn day_of(&self, time: Timestamp) -> NaiveDate {
        let offset = self.0.to_offset(instant(time));
        // In whole seconds, so that a leap second counts as the second before it.
        let local = Timestamp::from_timestamp(time.timestamp() + i64::from(offset.seconds()), 0);
        local.unwrap_or(time).date_naive().clamp(*DAYS.start(), *DAYS.end())
    }

    /// The first moment of a day. That is not midnight if the clocks skip midnight on that day.
    pub fn start_of(&self, day: NaiveDate) -> Timestamp {
        let midnight = day.and_time(NaiveTime::MIN).and_utc();
        let on_the_clock = jiff::tz::Offset::UTC.to_datetime(instant(midnight));
        let found = self.0.to_timestamp(on_the_clock).ok();
        let offset = found.map(|start| instant(midnight).as_second() - start.as_second());
        midnight - TimeDelta::seconds(offset.unwrap_or(0))
    }

    /// The last moment of a day, even one with a leap second.
    pub fn end_of(&self, day: NaiveDate) -> Timestamp {
        let last_second = self.start_of(day.succ_opt().unwrap_or(day)) - TimeDelta::seconds(1);
        last_second.with_nanosecond(1_999_999_999).unwrap_or(last_second)
    }

    fn name(&self) -> &str {
        self.0.iana_name().unwrap_or_default()
    }
}

/// The zones' rules end just before [`DAYS`] do, so the last days take the offset of an earlier one.
fn instant(time: Timestamp) -> jiff::Timestamp {
    let latest = jiff::Timestamp::MAX.as_second() - TimeDelta::days(2).num_seconds();
    jiff::Timestamp::from_second(time.timestamp().min(latest)).unwrap_or(jiff::Timestamp::MIN)
}

impl Default for TimeZone {
    fn default() -> Self {
        Self(jiff::tz::TimeZone::UTC)
    }
}

impl PartialEq for TimeZone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for TimeZone {}

impl FromStr for TimeZone {
    type Err = UnknownZone;

    fn from_str(name: &str) -> Result<Self, UnknownZone> {
        let zone = jiff::tz::TimeZone::get(name).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self).ok_or(UnknownZone)
    }
}

impl TryFrom<String> for TimeZone {
    type Error = UnknownZone;

    fn try_from(name: String) -> Result<Self, UnknownZone> {
        name.parse()
    }
}

impl From<TimeZone> for String {
    fn from(zone: TimeZone) -> Self {
        zone.name().into()
    }
}

impl fmt::Display for TimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_runs_from_its_first_moment_to_its_last_however_long_it_is() {
        for (zone, day, start, hours) in [
            ("UTC", "2016-12-31", "2016-12-31T00:00:00Z", 24),
            ("Europe/Berlin", "2025-03-30", "2025-03-29T23:00:00Z", 23),
            ("Europe/Berlin", "2025-10-26", "2025-10-25T22:00:00Z", 25),
            // These two change their clocks at midnight, which is skipped or comes twice.
            ("America/Sao_Paulo", "2018-11-04", "2018-11-04T03:00:00Z", 23),
            ("America/Havana", "2025-11-02", "2025-11-02T04:00:00Z", 25),
            // The day after this one was skipped whole.
            ("Pacific/Apia", "2011-12-29", "2011-12-29T10:00:00Z", 24),
        ] {
            let (zone, day) = (zone.parse::<TimeZone>().unwrap(), day.parse().unwrap());
            let start: Timestamp = start.parse().unwrap();
            let (next, tick) = (start + TimeDelta::hours(hours), TimeDelta::nanoseconds(1));
            assert_eq!(zone.start_of(day), start, "{zone}");
            assert!((next - tick..next).contains(&zone.end_of(day)), "{zone}");
            let is_that_day =
                [start - tick, start, next - tick, next].map(|t| zone.day_of(t) == day);
            assert_eq!(is_that_day, [false, true, true, false], "{zone}");
        }
    }

    #[test]
    fn the_first_and_last_days_exist_in_every_zone() {
        for zone in ["Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"] {
            let zone: TimeZone = zone.parse().unwrap();
            for day in [*DAYS.start(), *DAYS.end()] {
                assert_eq!(
                    [zone.start_of(day), zone.end_of(day)].map(|t| zone.day_of(t)),
                    [day; 2]
                );
            }
        }
    }

    #[test]
    fn only_a_zone_of_the_database_is_known() {
        assert_eq!("europe/berlin".parse::<TimeZone>().unwrap().to_string(), "Europe/Berlin");
        assert_eq!("UTC".parse::<TimeZone>().unwrap(), TimeZone::default());
        for name in ["", "Berlin", "+01:00", "Etc/Unknown", "../UTC"] {
            assert!(name.parse::<TimeZone>().is_err(), "{name}");
        }
    }
}
