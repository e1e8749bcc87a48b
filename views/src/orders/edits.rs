//! How an order's view follows an edit. The lines and the total change together, on shipping's
//! event, and the edit shows as applied a moment later, once the next one can be sent.

use std::mem;

use ciranda_domain::credit;
use ciranda_domain::events::order::Edit;
use ciranda_domain::events::shipment::Amendment;
use ciranda_domain::tax::Taxed;
use ciranda_kernel::Timestamp;

use super::view::{EditState, EditView, LineView, OrderView};

impl OrderView {
    pub(super) fn request_edit(&mut self, edit: &Edit, requested_at: Timestamp) {
        self.edits.push(EditView {
            edit: edit.number,
            state: EditState::Requested,
            reason: edit.reason.clone(),
            detail: None,
            remove: edit.remove.clone(),
            add: edit.added_lines().map(|(number, line)| LineView::new(number, line)).collect(),
            added: Vec::new(),
            requested_at,
        });
    }

    /// One edit is open at a time, so every event about one is about the last.
    pub(super) fn on_edit(&mut self, change: impl FnOnce(&mut EditView)) {
        if let Some(edit) = self.edits.last_mut() {
            change(edit);
        }
    }

    pub(super) fn amend(&mut self, amendment: &Amendment) {
        let mut changes = Vec::new();
        for units in &amendment.removed {
            self.on_line(units.line, |line| {
                let (whole, before) =
                    (Taxed::new(line.total, line.tax), line.refunded + line.removed);
                let worth = credit::worth(whole, line.quantity, before, units.quantity);
                changes.push(Taxed::new(-worth.amount, -worth.tax).at(line.tax_rate));
                line.removed += units.quantity;
            });
        }
        // Units that the warehouse could not ship leave the total alone, as a cancellation does.
        let Some(edit) = self.edits.last_mut().filter(|_| amendment.edit.is_some()) else { return };
        for line in mem::take(&mut edit.add) {
            changes.push(Taxed::new(line.total, line.tax).at(line.tax_rate));
            edit.added.push(line.line);
            self.lines.push(line);
        }
        for change in changes {
            self.total += change.gross();
            self.taxes += change;
        }
    }

    /// Inventory speaks of an edit's lines before they are the order's, so those count too.
    pub(super) fn on_line(&mut self, number: u32, change: impl FnOnce(&mut LineView)) {
        let asked_for = self.edits.last_mut().map_or(&mut [][..], |edit| &mut edit.add);
        let mut all = self.lines.iter_mut().chain(asked_for);
        if let Some(line) = (number as usize).checked_sub(1).and_then(|index| all.nth(index)) {
            change(line);
        }
    }

    pub(super) fn line(&self, number: u32) -> Option<&LineView> {
        self.lines.get((number as usize).checked_sub(1)?)
    }
}
