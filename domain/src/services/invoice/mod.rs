//! The invoice service numbers invoices and credit notes. A number is taken in the same commit as
//! the document that bears it, so a series has no gaps and no repeats. The event holds the date, the
//! seller and the tax, so no later setting can change the document.

use std::collections::BTreeSet;

use crate::prelude::*;
use crate::tally::Tally;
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
    /// The first invoice is `None`, and each further one is its edit.
    invoices: BTreeSet<Option<u32>>,
    credited_payouts: BTreeSet<u32>,
}

impl Aggregate for State {
    const CATEGORY: &str = Invoice::CATEGORY;
    type Event = InvoiceEvent;

    fn evolve(&mut self, event: &InvoiceEvent) {
        match event {
            InvoiceIssued { edit, .. } => drop(self.invoices.insert(*edit)),
            CreditNoteIssued { payout, .. } => drop(self.credited_payouts.insert(*payout)),
        }
    }
}

/// The adjustments that came before the order was invoiced. The first invoice takes them in.
#[derive(Clone, Default)]
struct EarlyAdjustments(Vec<Arc<Adjustment>>);

impl Fold for EarlyAdjustments {
    type Of = Payment;

    fn fold(&mut self, event: &PaymentEvent) {
        if let PaymentAdjusted(adjustment) = event {
            self.0.extend((!adjustment.invoiced).then(|| adjustment.clone()));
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
        &PaymentSucceeded { adjusted, .. } => Some(Command::Issue { due_at: None, adjusted }),
        &DebtIncurred { due_at, adjusted, .. } => {
            Some(Command::Issue { due_at: Some(due_at), adjusted })
        }
        PaymentAdjusted(it) => it.invoiced.then(|| Command::Adjust(it.clone())),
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
            let (lines, taxes, edit) = (lines.clone(), taxes.clone(), None);
            Some(Command::Credit(Credit {
                payout,
                refund_id,
                amount,
                lines,
                shipping,
                taxes,
                edit,
            }))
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
        PaymentDeferred { .. } | BalanceCleared {} => None,
        RefundReversed { .. } | RefundWaived { .. } | RefundReinstated { .. } => None,
        PaymentChargedBack { .. } | ChargebackReversed { .. } => None,
    }))
}

// Commands

pub enum Command {
    /// With the time by which it is to be paid, if it has not been.
    Issue {
        due_at: Option<Timestamp>,
        adjusted: bool,
    },
    /// A further invoice for what was added, and a credit note for what was removed.
    Adjust(Arc<Adjustment>),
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
    edit: Option<u32>,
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
    early: &'a EarlyAdjustments,
    now: Timestamp,
}

/// A document that has no number, date or seller yet.
enum Draft {
    Invoice(Bill),
    CreditNote(Credit),
}

#[derive(Default)]
struct Bill {
    amount: Amount,
    taxes: Taxes,
    due_at: Option<Timestamp>,
    edit: Option<u32>,
    with_edits: Vec<u32>,
    without: Vec<Units>,
    without_shipping: bool,
}

fn decide(Known { state, terms, early, now }: Known, command: &Command) -> Vec<Draft> {
    let (bill, credit) = match command {
        Command::Issue { due_at, .. } => {
            let bill = Bill { due_at: *due_at, ..first_invoice(terms, early) };
            // Sending an order again for nothing is no sale.
            (Some(bill).filter(|bill| bill.amount > 0 || terms.replaces.is_none()), None)
        }
        Command::Adjust(adjustment) => (further_invoice(adjustment, now), removal(adjustment)),
        Command::Credit(credit) => (None, Some(credit.clone())),
    };
    let bill = bill.filter(|bill| !state.invoices.contains(&bill.edit));
    let credit = credit.filter(|credit| !state.credited_payouts.contains(&credit.payout));
    bill.map(Draft::Invoice).into_iter().chain(credit.map(Draft::CreditNote)).collect()
}

fn first_invoice(terms: &Terms, EarlyAdjustments(early): &EarlyAdjustments) -> Bill {
    let mut bill = Bill { amount: terms.total, taxes: terms.taxes(), ..Bill::default() };
    for adjustment in early {
        bill.amount += adjustment.added - adjustment.credited;
        bill.taxes += &adjustment.added_taxes;
        bill.taxes -= &adjustment.credited_taxes;
        bill.with_edits.extend(adjustment.edit);
        bill.without_shipping |= adjustment.shipping.is_some();
    }
    let removed = early.iter().flat_map(|it| &it.lines).map(RefundedUnits::units);
    Bill { without: Tally::from_iter(removed).units().collect(), ..bill }
}

fn further_invoice(adjustment: &Adjustment, now: Timestamp) -> Option<Bill> {
    let &Adjustment { added: amount, edit, due, due_at, .. } = adjustment;
    let (taxes, due_at) =
        (adjustment.added_taxes.clone(), (due > 0).then(|| due_at.unwrap_or(now).max(now)));
    (amount > 0).then(|| Bill { amount, taxes, due_at, edit, ..Bill::default() })
}

fn removal(adjustment: &Adjustment) -> Option<Credit> {
    let &Adjustment { payout, credited: amount, shipping, edit, .. } = adjustment;
    let (mut lines, taxes) = (adjustment.lines.clone(), adjustment.credited_taxes.clone());
    // If earlier refunds have cut it short, its lines would not add up to it.
    if lines.iter().map(|line| line.amount).sum::<Amount>() > amount {
        lines.clear();
    }
    Some(Credit { payout: payout?, refund_id: 0, amount, lines, shipping, taxes, edit })
}

fn issue(draft: Draft, number: Number, now: Timestamp, rules: &Rules) -> InvoiceEvent {
    let (issued_on, seller) = (Some(rules.time_zone.day_of(now)), Some(rules.seller.clone()));
    match draft {
        Draft::Invoice(Bill {
            amount,
            taxes,
            due_at,
            edit,
            with_edits,
            without,
            without_shipping,
        }) => InvoiceIssued {
            invoice: number,
            amount,
            issued_on,
            seller,
            taxes,
            due_on: due_at.map(|time| rules.time_zone.day_of(time)),
            edit,
            with_edits,
            without,
            without_shipping,
        },
        Draft::CreditNote(Credit { payout, refund_id, amount, lines, shipping, taxes, edit }) => {
            CreditNoteIssued {
                credit_note: number,
                amount,
                payout,
                refund_id,
                lines,
                issued_on,
                seller,
                shipping,
                taxes,
                edit,
            }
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
        // The system that sold an imported order has its documents.
        if import_of(id, streams).is_some() {
            return Ok(());
        }
        let is_adjusted = matches!(command, Command::Issue { adjusted: true, .. });
        let early = &*if is_adjusted { streams.load(id) } else { Default::default() };
        let now = streams.now();
        for draft in decide(Known { state, terms, early, now }, command) {
            let series = match draft {
                Draft::Invoice(_) => &self.0.invoice_series,
                Draft::CreditNote(_) => &self.0.credit_note_series,
            };
            let number = streams.load::<Numbering>(series).0 + 1;
            streams.append::<Numbering>(series, NumberingEvent::NumberTaken { number });
            let number = Number { series: series.clone(), number };
            streams.append::<State>(id, issue(draft, number, now, &self.0));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
