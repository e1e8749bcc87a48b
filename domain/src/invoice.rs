//! The invoice service numbers invoices and credit notes. A number is taken in the same commit as
//! the document that bears it, so a series has no gaps and no repeats.

use std::collections::BTreeSet;

use ciranda_kernel::{Aggregate, EventRef, Recorded, Service, Streams, Unreadable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::money::Amount;
use crate::payment::{Payment, PaymentEvent, Payout, RefundedUnits};
use crate::{Answer, Refusal};

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
#[non_exhaustive]
pub enum InvoiceEvent {
    #[non_exhaustive]
    InvoiceIssued { invoice: Number, amount: Amount },
    #[non_exhaustive]
    CreditNoteIssued {
        credit_note: Number,
        amount: Amount,
        payout: u32,
        refund_id: u32,
        lines: Vec<RefundedUnits>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Number {
    pub series: String,
    /// From 1.
    pub number: u64,
}

#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames,
)]
pub enum NumberingEvent {
    NumberTaken { number: u64 },
}

impl InvoiceEvent {
    pub fn number(&self) -> &Number {
        let (Self::InvoiceIssued { invoice: number, .. }
        | Self::CreditNoteIssued { credit_note: number, .. }) = self;
        number
    }
}

impl Number {
    pub(crate) fn taken_at(&self) -> EventRef {
        EventRef::new::<Numbering>(&self.series, self.number)
    }
}

#[derive(Clone, Default)]
pub struct Invoice {
    issued: bool,
    credited_payouts: BTreeSet<u32>,
}

impl Aggregate for Invoice {
    const CATEGORY: &str = "invoice";
    type Event = InvoiceEvent;

    fn evolve(&mut self, event: &InvoiceEvent) {
        match event {
            InvoiceEvent::InvoiceIssued { .. } => self.issued = true,
            InvoiceEvent::CreditNoteIssued { payout, .. } => {
                self.credited_payouts.insert(*payout);
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct Numbering {
    last: u64,
}

impl Aggregate for Numbering {
    const CATEGORY: &str = "numbering";
    const SNAPSHOT_REVISION: Option<u32> = Some(1);
    type Event = NumberingEvent;

    fn evolve(&mut self, NumberingEvent::NumberTaken { number }: &NumberingEvent) {
        self.last = *number;
    }

    fn to_snapshot(&self) -> Option<String> {
        Some(self.last.to_string())
    }

    fn from_snapshot(snapshot: &str) -> Option<Self> {
        Some(Self { last: snapshot.parse().ok()? })
    }
}

pub enum Command {
    Issue { amount: Amount },
    Credit(Payout),
}

#[derive(Clone, Debug)]
pub struct InvoiceService {
    pub invoice_series: String,
    /// Must differ from the invoices'.
    pub credit_note_series: String,
}

impl Service for InvoiceService {
    const NAME: &str = "invoice";
    type Command = Command;
    type Answer = Answer;
    type Refusal = Refusal;

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        Ok(match event.read::<Payment>()? {
            Some(&PaymentEvent::PaymentSucceeded { amount }) => Some(Command::Issue { amount }),
            Some(PaymentEvent::PaymentRefunded(payout)) if payout.invoiced => {
                Some(Command::Credit(payout.clone()))
            }
            _ => None,
        })
    }

    fn decide(
        &self,
        id: &str,
        command: &Command,
        streams: &mut Streams<'_>,
    ) -> Result<Answer, Refusal> {
        let invoice = streams.load::<Invoice>(id);
        let event = match *command {
            Command::Issue { amount } if !invoice.issued => {
                InvoiceEvent::InvoiceIssued { invoice: take(&self.invoice_series, streams), amount }
            }
            Command::Credit(Payout { payout, refund_id, amount, ref lines, .. })
                if !invoice.credited_payouts.contains(&payout) =>
            {
                let (credit_note, lines) = (take(&self.credit_note_series, streams), lines.clone());
                InvoiceEvent::CreditNoteIssued { credit_note, amount, payout, refund_id, lines }
            }
            Command::Issue { .. } | Command::Credit(_) => return Ok(Answer::default()),
        };
        streams.append::<Invoice>(id, event);
        Ok(Answer::default())
    }
}

fn take(series: &str, streams: &mut Streams<'_>) -> Number {
    let number = streams.load::<Numbering>(series).last + 1;
    streams.append::<Numbering>(series, NumberingEvent::NumberTaken { number });
    Number { series: series.into(), number }
}
