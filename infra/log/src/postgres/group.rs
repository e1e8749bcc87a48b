//! A group of commits as the arrays that `append.sql` takes, and its answer as outcomes.

use chrono::SubsecRound;
use ciranda_kernel::{Event, Position, StreamName, Timestamp};
use ciranda_postgres::{Database, Error, Parameters, Text};
use foldhash::HashMap;
use tokio_postgres::Row;

use crate::checksum::of_event;
use crate::store::{ERASED, signed};
use crate::{Appended, CLOCK_SKEW_MAX, Commit, Put, Rejection, Stamp, TIME_FALLS};

const APPEND: &str = "SELECT * FROM append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13,
    $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30,
    $31, $32, $33)";

/// One thing that a commit expects or changes, in the order that rejections are looked for.
enum Step<'a> {
    Fence { key: &'a str, version: u64 },
    Stream { stream: &'a StreamName, expected: u64, events: i32 },
    Put(&'a Put),
}

pub async fn append(
    database: &Database,
    group: &[Commit],
    announcer: Option<&str>,
) -> Result<Appended, Error> {
    let (mut steps, mut last_steps) = (Vec::new(), Vec::new());
    for commit in group {
        Step::list(commit, &mut steps);
        last_steps.push(steps.len() as i32);
    }
    let (mut slots, mut slot_numbers) = (Vec::new(), HashMap::default());
    let step_slots = column(&steps, |step| {
        *slot_numbers.entry(step.slot()).or_insert_with(|| {
            slots.push(step.slot());
            slots.len() as i32
        })
    });
    let numbered = || (1_i32..).zip(group);
    let events: Vec<(i32, i32, &Event)> = numbered()
        .flat_map(|(c, commit)| (1..).zip(&commit.events).map(move |(rank, e)| (c, rank, e)))
        .collect();
    let erasures: Vec<_> = numbered()
        .flat_map(|(c, commit)| commit.erasures.iter().map(move |stream| (c, stream)))
        .collect();

    let parameters: Parameters = &[
        &column(&slots, |(name, _)| Text::from(*name)),
        &column(&slots, |(_, is_stream)| *is_stream),
        &column(group, |commit| commit.id),
        &column(group, |commit| commit.at.trunc_subsecs(6)),
        &last_steps,
        &column(group, |commit| commit.events.len() as i32),
        &column(group, |commit| commit.follows.map(|landmark| signed(landmark.position.0))),
        &column(group, |commit| commit.follows.map(|landmark| landmark.id)),
        &step_slots,
        &column(&steps, |step| step.expected().map(signed)),
        &column(&steps, Step::rise),
        &column(&steps, |step| step.value().map(Text::from)),
        &column(&events, |(commit, ..)| *commit),
        &column(&events, |(_, rank, _)| *rank),
        &column(&events, |(.., event)| Text::from(event.stream.as_str())),
        &column(&events, |(.., event)| signed(event.version)),
        &column(&events, |(.., event)| event.id),
        &column(&events, |(.., event)| Text::from(event.kind.as_str())),
        &column(&events, |(.., event)| i64::from(event.schema_version)),
        &column(&events, |(.., event)| event.origin.order_id.as_deref().map(Text::from)),
        &column(&events, |(.., event)| event.origin.caused_by),
        &column(&events, |(.., event)| Text::from(event.origin.actor.as_str())),
        &column(&events, |(.., event)| event.origin.traceparent.as_deref().map(Text::from)),
        &column(&events, |(.., event)| Text::from(event.data.as_str())),
        &column(&events, |&(number, rank, event)| {
            let commit = &group[number as usize - 1];
            i64::from(of_event::unplaced(event, commit.id, rank as usize == commit.events.len()))
        }),
        &column(&events, |(.., event)| of_event::data(event.data.as_str()).cast_signed()),
        &column(&erasures, |(commit, _)| *commit),
        &column(&erasures, |(_, stream)| Text::from(stream.as_str())),
        &ERASED,
        &of_event::data(ERASED).cast_signed(),
        &announcer,
        &(CLOCK_SKEW_MAX.num_seconds() as i32),
        &TIME_FALLS,
    ];
    let answer = database.write(APPEND, parameters).await?;
    let outcomes = answer.first().and_then(|row| outcomes(row, group, &steps));
    outcomes.ok_or_else(|| Error::Unanswered("PostgreSQL's answer made no sense".into()))
}

fn column<'a, T, U>(rows: &'a [T], cell: impl FnMut(&'a T) -> U) -> Vec<U> {
    rows.iter().map(cell).collect()
}

fn outcomes(answer: &Row, group: &[Commit], steps: &[Step]) -> Option<Appended> {
    let previous_head: i64 = answer.try_get("previous_head").ok()?;
    let follows: Vec<Option<i64>> = answer.try_get("follows").ok()?;
    let stamped: Vec<Option<Timestamp>> = answer.try_get("stamped").ok()?;
    let failed_step: Vec<Option<i32>> = answer.try_get("failed_step").ok()?;
    let actual: Vec<Option<i64>> = answer.try_get("actual").ok()?;
    let outcome = |(n, commit): (usize, &Commit)| {
        Some(match *follows.get(n)? {
            Some(head) => Ok(Stamp {
                positions: (head as u64 + 1..).take(commit.events.len()).map(Position).collect(),
                recorded_at: (*stamped.get(n)?)?,
            }),
            None if *failed_step.get(n)? == Some(0) => Err(Rejection::LandmarkMissing),
            None => {
                let step = steps.get((*failed_step.get(n)?)? as usize - 1)?;
                Err(step.rejection((*actual.get(n)?)? as u64))
            }
        })
    };
    let outcomes = group.iter().enumerate().map(outcome).collect::<Option<_>>()?;
    Some(Appended { previous_head: Position(previous_head as u64), outcomes })
}

impl<'a> Step<'a> {
    fn list(commit: &'a Commit, steps: &mut Vec<Self>) {
        let mut counts = HashMap::<_, i32>::default();
        for event in &commit.events {
            *counts.entry(&event.stream).or_default() += 1;
        }
        let fence = commit.fence.as_ref();
        steps.extend(fence.map(|fence| Self::Fence { key: &fence.key, version: fence.version }));
        for (stream, expected) in commit.expectations() {
            let events = counts.get(stream).copied().unwrap_or(0);
            steps.push(Self::Stream { stream, expected, events });
        }
        steps.extend(commit.puts.iter().map(Self::Put));
    }

    /// The name of the stream or record that the step is about, and whether it is a stream.
    fn slot(&self) -> (&'a str, bool) {
        match self {
            Self::Fence { key, .. } => (key, false),
            Self::Stream { stream, .. } => (stream.as_str(), true),
            Self::Put(put) => (&put.key, false),
        }
    }

    fn expected(&self) -> Option<u64> {
        match self {
            Self::Fence { version, .. } => Some(*version),
            Self::Stream { expected, .. } => Some(*expected),
            Self::Put(put) => put.expected,
        }
    }

    fn rise(&self) -> Option<i32> {
        match self {
            Self::Fence { .. } => Some(0),
            Self::Stream { events, .. } => Some(*events),
            Self::Put(put) => put.value.as_ref().map(|_| 1),
        }
    }

    fn value(&self) -> Option<&'a str> {
        match self {
            Self::Fence { .. } | Self::Stream { .. } => None,
            Self::Put(put) => put.value.as_deref(),
        }
    }

    fn rejection(&self, actual: u64) -> Rejection {
        match *self {
            Self::Fence { .. } => Rejection::Fenced,
            Self::Stream { stream, expected, .. } => {
                Rejection::Conflict { stream: stream.clone(), expected, actual }
            }
            Self::Put(put) => Rejection::RecordChanged { key: put.key.clone() },
        }
    }
}
