//! The invoice service numbers invoices and credit notes. A number is taken in the same commit as
//! the document that bears it, so a series has no gaps and no repeats. The event holds the date, the
//! seller and the tax, so no later setting can change the document.

use std::collections::BTreeSet;

use crate::prelude::*;
use crate::tax::Taxes;

// Events. It writes `invoice`, and reads the others.

use crate::events::invoice::*;
use crate::events::order::*;
use crate::events::payment::*;

// No other service needs these, so they are here.
#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
enum NumberingEvent {
    NumberTaken { number: u64 },
}

// State

#[derive(Clone, Default)]
struct State {
    issued: bool,
    credited_payouts: BTreeSet<u32>,
}

impl Aggregate for State {
    const CATEGORY: &str = Invoice::CATEGORY;
    type Event = InvoiceEvent;

    fn evolve(&mut self, event: &InvoiceEvent) {
        match event {
            InvoiceIssued { .. } => self.issued = true,
            CreditNoteIssued { payout, .. } => {
                self.credited_payouts.insert(*payout);
            }
        }
    }
}

/// The last number of one series.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Numbering(u64);

impl Aggregate for Numbering {
    const CATEGORY: &str = "numbering";
    type Event = NumberingEvent;
    json_snapshots!(1);

    fn evolve(&mut self, NumberingEvent::NumberTaken { number }: &NumberingEvent) {
        self.0 = *number;
    }
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    Ok(event.read::<Payment>()?.and_then(|event| match event {
        PaymentSucceeded { .. } => Some(Command::Issue { due_at: None }),
        &DebtIncurred { due_at, .. } => Some(Command::Issue { due_at: Some(due_at) }),
        &PaymentRefunded(Payout {
            invoiced: true,
            payout,
            refund_id,
            amount,
            ref lines,
            shipping,
            ref taxes,
            ..
        })
        | &DebtCredited { payout, refund_id, amount, ref lines, shipping, ref taxes } => {
            let (lines, taxes) = (lines.clone(), taxes.clone());
            Some(Command::Credit(Credit { payout, refund_id, amount, lines, shipping, taxes }))
        }
        PaymentRefunded(Payout { invoiced: false, .. }) => None,
        PaymentRequested { .. }
        | PaymentReceived { .. }
        | PaymentFailed(_)
        | PaymentAbandoned {} => None,
        RefundRequested { .. } | RefundFailed { .. } => None,
        ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => None,
        VoidRequested { .. } | ChargeVoided { .. } | PaymentDeadlinePassed {} => None,
        PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => None,
        PaymentDeferred { .. } => None,
        RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
        PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
    }))
}

// Commands

pub enum Command {
    /// With the time by which it is to be paid, if it has not been.
    Issue {
        due_at: Option<Timestamp>,
    },
    Credit(Credit),
}

/// Invoiced money that has gone back, or has come off the buyer's debt.
#[derive(Clone)]
pub struct Credit {
    payout: u32,
    refund_id: u32,
    amount: Amount,
    lines: Vec<RefundedUnits>,
    shipping: Option<RefundedShipping>,
    taxes: Taxes,
}

// Refusals

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
}

// Decide

/// All that a decision depends on.
struct Known<'a> {
    state: &'a State,
    terms: &'a Terms,
    next: Number,
    now: Timestamp,
    rules: &'a Rules,
}

fn decide(known: Known, command: &Command) -> Option<InvoiceEvent> {
    let Known { state, terms, next, now, rules } = known;
    let (issued_on, seller) = (Some(rules.time_zone.day_of(now)), Some(rules.seller.clone()));
    match command {
        Command::Issue { .. } if state.issued => None,
        Command::Issue { due_at } => {
            let (amount, taxes) = (terms.total, terms.taxes());
            let due_on = due_at.map(|time| rules.time_zone.day_of(time));
            Some(InvoiceIssued { invoice: next, amount, issued_on, seller, taxes, due_on })
        }
        Command::Credit(credit) if state.credited_payouts.contains(&credit.payout) => None,
        Command::Credit(credit) => {
            let Credit { payout, refund_id, amount, lines, shipping, taxes } = credit.clone();
            Some(CreditNoteIssued {
                credit_note: next,
                amount,
                payout,
                refund_id,
                lines,
                issued_on,
                seller,
                shipping,
                taxes,
            })
        }
    }
}

// The service

pub struct InvoiceService(Rules);

pub fn service(rules: &Rules) -> InvoiceService {
    InvoiceService(rules.clone())
}

impl Service for InvoiceService {
    const NAME: &str = "invoice";
    type Command = Command;
    type Answer = ();
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        Declaration::default().order_stream::<State>().stream::<Numbering>().companion(|event| {
            let number = event.read::<Invoice>()?.map(InvoiceEvent::number);
            Ok(number.map(|taken| EventRef::new::<Numbering>(&taken.series, taken.number)))
        })
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<(), Refusal> {
        let state = &*streams.load::<State>(id);
        let terms = &*terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        let series = match command {
            Command::Issue { .. } => &self.0.invoice_series,
            Command::Credit(_) => &self.0.credit_note_series,
        };
        let number = streams.load::<Numbering>(series).0 + 1;
        let next = Number { series: series.clone(), number };
        let known = Known { state, terms, next, now: streams.now(), rules: &self.0 };
        if let Some(event) = decide(known, command) {
            streams.append::<Numbering>(series, NumberingEvent::NumberTaken { number });
            streams.append::<State>(id, event);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
