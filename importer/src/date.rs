//! Dates and times as people write them. One with no offset is in UTC.

use std::ops::RangeInclusive;

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, TimeDelta, Utc};

use crate::reading::Reading;

/// Which comes first in a date like `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Rules out `%Y` reading `24` as a year of the first century.
const YEARS: RangeInclusive<i32> = 1900..=9999;

const CLEAR_DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%B-%d-%Y",
    "%B-%d-%y",
];
/// `10-12-01` is left out: its year could be at either end.
const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%m/%d/%y", "%m.%d.%y"];
const TIMES: &[&str] =
    &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f %#z", "%H:%M %#z"];

/// A spreadsheet counts days from the end of 1899. These are from 1982 to 2064, so that few other
/// numbers pass for a date.
const SERIAL_DAYS: RangeInclusive<f64> = 30_000.0..=60_000.0;
const SERIAL_OF_1970: f64 = 25_569.0;

pub fn reading(text: &str) -> Reading<DateOrder, DateTime<Utc>> {
    match serial(text).or_else(|| read_as(text, CLEAR_DATES)) {
        Some(time) => Reading::Plain(time),
        None => Reading::under([DateOrder::DayFirst, DateOrder::MonthFirst], |o| read(text, o)),
    }
}

/// For a date whose [`reading`] is not plain.
pub fn read(text: &str, order: DateOrder) -> Option<DateTime<Utc>> {
    match order {
        DateOrder::DayFirst => read_as(text, DAY_FIRST),
        DateOrder::MonthFirst => read_as(text, MONTH_FIRST),
    }
}

fn serial(text: &str) -> Option<DateTime<Utc>> {
    let days = text.replace(',', ".").parse().ok().filter(|days| SERIAL_DAYS.contains(days))?;
    DateTime::from_timestamp(((days - SERIAL_OF_1970) * 86_400.0_f64).round() as i64, 0)
}

fn read_as(text: &str, dates: &[&str]) -> Option<DateTime<Utc>> {
    // Some spreadsheets shorten September to four letters.
    if text.contains("Sept") && !text.contains("September") {
        return read_as(&text.replace("Sept", "SEP"), dates);
    }
    dates.iter().find_map(|format| {
        let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok()?;
        let (time, offset) = time_of_day(rest).filter(|_| YEARS.contains(&date.year()))?;
        Some(date.and_time(time).and_utc() - offset)
    })
}

/// Reads what follows a date: nothing, or a time and its offset from UTC.
fn time_of_day(text: &str) -> Option<(NaiveTime, TimeDelta)> {
    if text.is_empty() {
        return Some((NaiveTime::MIN, TimeDelta::zero()));
    }
    let text = text.strip_prefix(|c: char| c.is_whitespace() || "Tt,".contains(c))?;
    let text = text.trim_end_matches("UTC").trim_end_matches("GMT").trim();
    TIMES.iter().find_map(|format| {
        let mut parsed = Parsed::new();
        parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
        let offset = TimeDelta::seconds(parsed.offset().unwrap_or(0).into());
        Some((parsed.to_naive_time().ok()?, offset))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_reading(text: &str) -> Option<String> {
        match reading(text) {
            Reading::Plain(time) | Reading::Only(_, time) => Some(time.to_string()),
            Reading::Invalid | Reading::Ambiguous => None,
        }
    }

    #[test]
    fn every_spelling_of_a_moment_is_read_alike() {
        for text in [
            "2011-01-31 14:05:00",
            "2011-01-31T14:05:00.000Z",
            "2011-01-31T11:05:00-03:00",
            "2011-02-01 00:05:00 +1000",
            "2011-01-31 14:05:00 UTC",
            "2011/01/31 14:05",
            "31/01/2011 14:05",
            "31.01.2011, 14:05",
            "31/1/11 14:05",
            "1/31/2011 2:05 PM",
            "1/31/11 2:05:00\u{202f}pm",
            "31 Jan 2011 14:05",
            "31-JAN-11 14:05",
            "January 31, 2011 2:05 PM",
            "Jan-31-11 14:05",
            "40574.586806",
            "40574,586806",
        ] {
            assert_eq!(only_reading(text).as_deref(), Some("2011-01-31 14:05:00 UTC"), "{text}");
        }
        assert_eq!(only_reading("26-Sept-24").as_deref(), Some("2024-09-26 00:00:00 UTC"));
        assert_eq!(only_reading("20110131").as_deref(), Some("2011-01-31 00:00:00 UTC"));
    }

    #[test]
    fn what_is_doubtful_is_not_guessed() {
        for text in [
            "01/02/2011",
            "24-12-01",
            "2011-02-30",
            "2011",
            "201111",
            "2011-01-31 25:00",
            "2011-01-31 14:05 EST",
        ] {
            assert_eq!(only_reading(text), None, "{text}");
        }
    }
}
