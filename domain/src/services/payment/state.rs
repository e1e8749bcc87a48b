//! What the payment service knows of its own stream. The card's attempts are in `card.rs`.

use std::collections::BTreeMap;

use super::card::Card;
use crate::credit::Breakdown;
use crate::events::order::Reason;
use crate::events::payment::*;
use crate::prelude::*;
use crate::tally::Tally;
use crate::tax::Taxes;

#[derive(Clone, Default)]
pub(super) struct State {
    pub stage: Stage,
    pub card: Card,
    pub is_past_deadline: bool,
    pub was_declined: bool,
    /// Whether the order has been invoiced unpaid.
    pub has_debt: bool,
    pub received: Amount,
    /// Those that came outside the gateway, by reference, each with its tender.
    pub receipts: BTreeMap<String, (Amount, String)>,
    /// Oldest first.
    pub sources: Vec<Source>,
    /// By id, less one.
    pub refunds: Vec<Refund>,
    /// The units that have been refunded or removed, which says what the next one is worth.
    pub refunded_units: Tally,
    /// The last return that has been refunded.
    pub last_return: u32,
    /// How many it has been adjusted for, and which edits were among them.
    pub amendments: u32,
    pub edits: Vec<u32>,
    /// What they added, less what they took off.
    pub adjusted_by: Amount,
    /// By how much what they took off fell short of the removed units' worth.
    pub removed_uncredited: Amount,
    pub is_shipping_refunded: bool,
    pub payouts: u32,
    /// By reference.
    pub settlements: BTreeMap<String, Settled>,
    /// What each of the gateway's refunds has paid, by its reference.
    pub gateway_payouts: BTreeMap<String, GatewayPayout>,
    /// By reference.
    pub chargebacks: BTreeMap<String, Chargeback>,
    /// All the net and tax that refunds have been given, whether or not they are paid out yet, and
    /// that was removed from the order. What edits added counts as negative.
    pub credited: Taxes,
    /// The amounts and lines of the invoiced payouts that release 0.1.0 stored, with no tax.
    pub untaxed_payouts: Vec<(Amount, Vec<RefundedUnits>)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Unscreened,
    Awaited,
    /// The order may be shipped, and its money is not all in.
    Deferred,
    Succeeded,
    /// Failed or abandoned.
    Ended,
}

/// One charge, or all that came outside the gateway in one tender.
#[derive(Clone)]
pub(super) struct Source {
    pub tender: String,
    pub charge: Option<String>,
    pub received: Amount,
    /// What refunds have been given of it, whether or not they are paid out.
    pub allotted: Amount,
    pub charged_back: Amount,
}

#[derive(Clone)]
pub(super) struct Refund {
    /// The money, without what came off a debt.
    pub amount: Amount,
    pub offset: Amount,
    pub cause: RefundCause,
    /// Its `taxes` are those not yet paid out. Release 0.1.0 stored none.
    pub breakdown: Breakdown,
    pub parts: Vec<Part>,
}

#[derive(Clone, Default)]
pub(super) struct Part {
    /// An index into [`State::sources`].
    pub source: Option<usize>,
    pub owed: Amount,
    pub waived: Amount,
    /// How much of the unpaid money has had its credit note, because its payout was reversed.
    pub documented: Amount,
    /// Whether the gateway is to pay it, and has not answered.
    pub by_gateway: bool,
    /// Whether the gateway refused it because the buyer had the money already.
    pub already_returned: bool,
}

/// A refund's id, and the number of one of its parts.
pub(super) type PartId = (u32, u32);

#[derive(Clone, Default)]
pub(super) struct Settled {
    pub parts: Vec<(PartId, Amount)>,
    /// Of the last part that it paid.
    pub source: Option<usize>,
}

#[derive(Clone, Default)]
pub(super) struct GatewayPayout {
    pub parts: Vec<(PartId, Amount)>,
    /// Whether it was made at the gateway by someone else.
    pub is_unrequested: bool,
    pub is_reversed: bool,
}

#[derive(Clone)]
pub(super) struct Chargeback {
    pub amount: Amount,
    pub source: Option<usize>,
    pub is_reversed: bool,
}

impl Aggregate for State {
    const CATEGORY: &str = Payment::CATEGORY;
    type Event = PaymentEvent;

    fn evolve(&mut self, event: &PaymentEvent) {
        self.card.fold(event);
        match event {
            PaymentRequested { .. } => self.stage = Stage::Awaited,
            PaymentDeferred { .. } => self.stage = Stage::Deferred,
            PaymentSucceeded { .. } => self.stage = Stage::Succeeded,
            PaymentFailed(cause) => {
                self.stage = Stage::Ended;
                self.was_declined = cause.reason == Reason::PaymentDeclined;
            }
            PaymentAbandoned {} => self.stage = Stage::Ended,
            PaymentDeadlinePassed {} => self.is_past_deadline = true,
            DebtIncurred { .. } => self.has_debt = true,
            PaymentReceived { amount, reference, tender, attempt } => {
                let is_charge = self.card.attempt_that_paid(tender, *attempt).is_some();
                self.receive(*amount, reference, tender.as_deref(), is_charge);
            }
            &RefundRequested {
                method,
                amount,
                offset,
                cause,
                ref lines,
                shipping,
                ref taxes,
                ref parts,
                return_id,
                ..
            } => {
                self.take_off(lines, shipping, taxes);
                self.last_return = return_id.unwrap_or(self.last_return);
                let breakdown = Breakdown { lines: lines.clone(), shipping, taxes: taxes.clone() };
                let parts = RefundPart::of(method, amount, parts);
                let parts = parts.iter().map(|part| self.allot(part)).collect();
                self.refunds.push(Refund { amount, offset, cause, breakdown, parts });
            }
            PaymentAdjusted(it) => {
                self.take_off(&it.lines, it.shipping, &it.credited_taxes);
                self.credited -= &it.added_taxes;
                let worth: Amount = it.lines.iter().map(|line| line.amount).sum();
                self.removed_uncredited += (worth - it.credited).max(0);
                self.adjusted_by += it.added - it.credited;
                (self.amendments, self.payouts) = (it.amendment, it.payout.unwrap_or(self.payouts));
                self.edits.extend(it.edit);
            }
            PaymentRefunded(payout) => self.pay_out(payout),
            DebtCredited { payout, refund_id, taxes, .. } => {
                self.credit(*payout, *refund_id, taxes)
            }
            &RefundFailed { refund_id, part, already_returned, .. } => {
                self.change_part((refund_id, part), |part| {
                    (part.by_gateway, part.already_returned) = (false, already_returned);
                });
            }
            &RefundReversed { refund_id, part, amount, ref reference, .. } => {
                self.gateway_payouts.entry(reference.clone()).or_default().is_reversed = true;
                self.change_part((refund_id, part), |part| {
                    (part.owed, part.documented) = (part.owed + amount, part.documented + amount);
                });
            }
            &RefundWaived { refund_id, part, amount } => self.waive((refund_id, part), amount),
            &RefundReinstated { refund_id, part, amount } => self.waive((refund_id, part), -amount),
            &PaymentChargedBack { amount, ref reference, ref tender, ref charge } => {
                let source = self.source(tender, charge.as_deref());
                source.into_iter().for_each(|index| self.sources[index].charged_back += amount);
                let chargeback = Chargeback { amount, source, is_reversed: false };
                self.chargebacks.insert(reference.clone(), chargeback);
            }
            ChargebackReversed { amount, reference, .. } => {
                if let Some(Chargeback { source, is_reversed, .. }) =
                    self.chargebacks.get_mut(reference)
                {
                    *is_reversed = true;
                    source.iter().for_each(|index| self.sources[*index].charged_back -= amount);
                }
            }
            // These change only the card's attempts.
            ChargeRequested { .. } | ChargeChallenged { .. } | ChargeDeclined { .. } => {}
            VoidRequested { .. } | ChargeVoided { .. } | BalanceCleared {} => {}
            PaymentAuthorised { .. } | CaptureRequested { .. } | HoldLapsed { .. } => {}
        }
    }
}

impl State {
    pub fn refund(&self, refund_id: u32) -> Option<&Refund> {
        self.refunds.get((refund_id as usize).checked_sub(1)?)
    }

    pub fn part(&self, (refund_id, part): PartId) -> Option<&Part> {
        self.refund(refund_id)?.parts.get(part as usize)
    }

    /// Every part of every refund, oldest first.
    pub fn parts(&self) -> impl Iterator<Item = (PartId, &Part)> {
        (1..).zip(&self.refunds).flat_map(|(refund_id, refund)| {
            (0..).zip(&refund.parts).map(move |(number, part)| ((refund_id, number), part))
        })
    }

    pub fn charged_back(&self) -> Amount {
        self.sources.iter().map(|source| source.charged_back).sum()
    }

    /// What has arrived, less what refunds have been given.
    pub fn unallotted(&self) -> Amount {
        self.received - self.refunds.iter().map(|refund| refund.amount).sum::<Amount>()
    }

    /// The same, less what the bank has taken back and no waived refund accounts for.
    pub fn kept(&self) -> Amount {
        let waived: Amount = self.parts().map(|(_, part)| part.waived).sum();
        (self.unallotted() - (self.charged_back() - waived).max(0)).max(0)
    }

    /// What a reference has paid of each part, whether the gateway or a person reported it.
    pub fn paid_as(&self, reference: &str) -> Vec<(PartId, Amount)> {
        let reported = self.gateway_payouts.get(reference).map(|it| &it.parts);
        let settled = self.settlements.get(reference).map(|it| &it.parts);
        reported.into_iter().chain(settled).flatten().copied().collect()
    }

    pub fn is_reversed(&self, reference: &str) -> bool {
        self.gateway_payouts.get(reference).is_some_and(|it| it.is_reversed)
    }

    pub fn source(&self, tender: &str, charge: Option<&str>) -> Option<usize> {
        self.sources.iter().position(|it| it.tender == tender && it.charge.as_deref() == charge)
    }

    fn receive(
        &mut self,
        amount: Amount,
        reference: &Option<String>,
        tender: Option<&str>,
        is_charge: bool,
    ) {
        self.received += amount;
        let (tender, charge) = if is_charge {
            (Method::Card.into(), reference.clone())
        } else {
            let tender = tender.unwrap_or(Method::External.into());
            self.receipts.extend(reference.clone().map(|it| (it, (amount, tender.into()))));
            (tender, None)
        };
        match self.source(tender, charge.as_deref()) {
            Some(index) => self.sources[index].received += amount,
            None => self.sources.push(Source {
                tender: tender.into(),
                charge,
                received: amount,
                allotted: 0,
                charged_back: 0,
            }),
        }
    }

    fn take_off(&mut self, lines: &[RefundedUnits], fee: Option<RefundedShipping>, taxes: &Taxes) {
        self.refunded_units.extend(lines.iter().map(RefundedUnits::units));
        self.is_shipping_refunded |= fee.is_some();
        self.credited += taxes;
    }

    fn allot(&mut self, part: &RefundPart) -> Part {
        let by_gateway = part.method == Method::Card;
        let charge = part.charge.as_deref().or(self.card.first_charge().filter(|_| by_gateway));
        let source = self.source(&part.tender, charge);
        source.into_iter().for_each(|index| self.sources[index].allotted += part.amount);
        Part { source, owed: part.amount, by_gateway, ..Part::default() }
    }

    fn change_part(&mut self, (refund_id, part): PartId, change: impl FnOnce(&mut Part)) {
        let refund = (refund_id as usize).checked_sub(1).and_then(|at| self.refunds.get_mut(at));
        if let Some(part) = refund.and_then(|refund| refund.parts.get_mut(part as usize)) {
            change(part);
        }
    }

    fn waive(&mut self, id: PartId, amount: Amount) {
        self.change_part(id, |part| {
            (part.owed, part.waived) = (part.owed - amount, part.waived + amount);
        });
    }

    fn pay_out(&mut self, payout: &Payout) {
        let (id, amount) = ((payout.refund_id, payout.part), payout.amount);
        if payout.settled {
            let source = self.part(id).and_then(|part| part.source);
            let settled = self.settlements.entry(payout.reference.clone()).or_default();
            settled.parts.push((id, amount));
            settled.source = source;
        } else {
            let is_unrequested = self.part(id).is_some_and(|part| !part.by_gateway);
            let paid = self.gateway_payouts.entry(payout.reference.clone()).or_default();
            paid.parts.push((id, amount));
            paid.is_unrequested = is_unrequested;
        }
        self.change_part(id, |part| {
            (part.owed, part.by_gateway) = (part.owed - amount, false);
            part.documented -= part.documented.min(amount);
        });
        self.credit(payout.payout, payout.refund_id, &payout.taxes);
        if payout.invoiced && payout.taxes.is_empty() {
            self.untaxed_payouts.push((amount, payout.lines.clone()));
        }
    }

    /// Takes a payout's tax off its refund's.
    fn credit(&mut self, payout: u32, refund_id: u32, taxes: &Taxes) {
        self.payouts = payout;
        match (refund_id as usize).checked_sub(1).and_then(|at| self.refunds.get_mut(at)) {
            Some(refund) if refund.breakdown.taxes.is_empty() => self.credited += taxes,
            Some(refund) => refund.breakdown.taxes -= taxes,
            None => {}
        }
    }
}
