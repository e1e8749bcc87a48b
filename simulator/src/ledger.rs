//! The simulated gateway's own books: its charges, refunds and disputes.

use std::collections::BTreeMap;

use ciranda_domain::money::Amount;
use ciranda_kernel::Timestamp;
use ciranda_reactors::gateway::{GatewayAnswer, Maker};

#[derive(Clone, Default)]
pub struct Ledger {
    pub charges: Vec<Charge>,
    pub refunds: Vec<Refund>,
    /// The idempotency keys that it still remembers, with the index of what each made.
    pub keys: BTreeMap<String, usize>,
}

#[derive(Clone)]
pub struct Charge {
    pub reference: String,
    /// Absent if the storefront made it.
    pub maker: Option<Maker>,
    pub amount: Amount,
    /// Present once a hold has been captured, which may be for less.
    pub captured: Option<Amount>,
    pub status: Status,
    /// If it only holds the money once it is approved, until when.
    pub holds_until: Option<Timestamp>,
    /// Whether the shop leaves it open after a failed challenge.
    pub outlives_declines: bool,
    pub pending_until: Timestamp,
    /// What the bank took back, and whether the shop has won it again.
    pub dispute: Option<(Amount, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Challenged,
    /// The buyer failed its challenge, and can still try again.
    Failed,
    Held,
    Taken,
    /// Declined, cancelled or lapsed.
    Closed,
}

#[derive(Clone)]
pub struct Refund {
    pub reference: String,
    /// Absent if it was made in the dashboard.
    pub key: Option<String>,
    pub charge: String,
    pub amount: Amount,
    /// Its refusal, or why it failed later.
    pub failure: Option<GatewayAnswer>,
    pub pending_until: Timestamp,
}

impl Charge {
    pub fn is_of(&self, order: &str) -> bool {
        self.maker.as_ref().is_some_and(|maker| maker.order_id == order)
    }

    /// Whether it may yet take money.
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Challenged | Status::Failed | Status::Held)
    }

    pub fn approve(&mut self) {
        self.status = if self.holds_until.is_some() { Status::Held } else { Status::Taken };
    }

    pub fn close(&mut self) {
        if self.is_open() {
            self.status = Status::Closed;
        }
    }

    pub fn taken(&self) -> Amount {
        self.captured.unwrap_or(self.amount)
    }

    pub fn charged_back(&self) -> Amount {
        self.dispute.filter(|(_, is_won)| !is_won).map_or(0, |(amount, _)| amount)
    }

    pub fn answer(&self) -> GatewayAnswer {
        let reference = self.reference.clone();
        match self.status {
            Status::Challenged | Status::Failed => GatewayAnswer::Challenged { reference },
            Status::Held => GatewayAnswer::Held { reference, capture_before: self.holds_until },
            Status::Taken if self.taken() != self.amount => {
                GatewayAnswer::DoneFor { reference, amount: self.taken() }
            }
            Status::Taken => GatewayAnswer::Done { reference },
            Status::Closed => GatewayAnswer::Refused { detail: "refused".into() },
        }
    }
}

impl Refund {
    pub fn answer(&self) -> GatewayAnswer {
        self.failure.clone().unwrap_or(GatewayAnswer::Done { reference: self.reference.clone() })
    }
}

impl Ledger {
    /// Forgets the idempotency keys, and returns how many there were.
    pub fn forget_keys(&mut self) -> usize {
        std::mem::take(&mut self.keys).len()
    }

    /// # Panics
    /// If the shop names a charge that the gateway never gave it.
    pub fn charge(&mut self, reference: &str) -> &mut Charge {
        let found = self.charges.iter_mut().find(|charge| charge.reference == reference);
        found.expect("the gateway has this charge")
    }

    /// The refunds of a charge that have moved money, or are about to.
    pub fn refunds_of(&self, charge: &str) -> impl Iterator<Item = &Refund> {
        self.refunds.iter().filter(move |it| it.charge == charge && it.failure.is_none())
    }

    pub fn unrefunded(&mut self, charge: &str) -> Amount {
        self.charge(charge).taken() - self.refunds_of(charge).map(|it| it.amount).sum::<Amount>()
    }

    pub fn let_holds_lapse(&mut self, now: Timestamp) {
        let held = self.charges.iter_mut().filter(|charge| charge.status == Status::Held);
        held.filter(|charge| charge.holds_until <= Some(now)).for_each(Charge::close);
    }

    /// The keys of the calls that are still undecided at this time.
    pub fn pending_at(&self, time: Timestamp) -> Vec<String> {
        let charges = self.charges.iter().filter(|charge| charge.pending_until > time);
        let refunds = self.refunds.iter().filter(|refund| refund.pending_until > time);
        let of_charges = charges.filter_map(|charge| Some(charge.maker.clone()?.key));
        of_charges.chain(refunds.filter_map(|refund| refund.key.clone())).collect()
    }
}
