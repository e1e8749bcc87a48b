//! Deciding about units that come back, and about the requests that announce them.

use super::bodies::{Refusal, Return, ReturnRequest};
use super::packing;
use super::state::Known;
use crate::events::shipment::*;
use crate::prelude::*;
use crate::tally::Tally;

const RETURNS: List =
    List { entries: "returns", instead: "only a return of all that the buyer has is accepted" };
const REQUESTS: List = List { entries: "return requests", instead: "a return needs none" };

impl Known<'_> {
    pub fn request_return(&self, request: &ReturnRequest) -> Result<ShipmentEvent, Refusal> {
        let (state, lines) = (self.state, Tally::from_iter(request.lines.iter().copied()));
        self.require_returnable(&lines)?;
        let unrequested = |line| self.with_buyer(line) - state.expected_back.of(line);
        if let Some((line, remaining)) = lines.first_excess(unrequested) {
            return Err(Refusal::ReturnAlreadyRequested { line, remaining });
        }
        REQUESTS.require_room(state.return_requests as usize, state.lines_in_return_requests)?;
        let (return_request, lines) = (state.return_requests + 1, lines.units().collect());
        Ok(ReturnRequested { return_request, lines, reason: request.reason.clone() })
    }

    pub fn receive_return(&self, body: &Return) -> Result<ShipmentEvent, Refusal> {
        let Self { state, terms, locations, .. } = self;
        locations.require("location", &body.location)?;
        let back: Tally = body.lines.iter().map(Returned::units).collect();
        self.require_returnable(&back)?;
        if state.dispatched.units().any(|sent| back.of(sent.line) < self.with_buyer(sent.line)) {
            RETURNS.require_room(state.returns as usize, state.lines_in_returns)?;
        }
        let restocked = packing::restock(body, terms, &state.sent, &state.returned, locations);
        Ok(ReturnReceived {
            return_id: state.returns + 1,
            lines: body.lines.clone(),
            allocations: Allocation::listed(restocked),
            reason: body.reason.clone(),
            refund: body.refund,
        })
    }

    fn require_returnable(&self, units: &Tally) -> Result<(), Refusal> {
        let Some((line, remaining)) = units.first_excess(|line| self.with_buyer(line)) else {
            return Ok(());
        };
        self.terms.find_line(line).ok_or(Refusal::NoSuchLine(line))?;
        Err(Refusal::UnitsNotReturnable { line, remaining })
    }

    fn with_buyer(&self, line: u32) -> i64 {
        self.state.dispatched.of(line) - self.state.returned.of(line)
    }
}
