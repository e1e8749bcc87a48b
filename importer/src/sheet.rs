//! A table that has been read through, with the conventions that the user named or its cells prove.

use indexmap::IndexSet;

use crate::date::DateOrder;
use crate::field::Field;
use crate::number::{DecimalMark, Unit};
use crate::survey::{Figures, Shape, Survey};
use crate::table::Table;
use crate::unread::Unread;
use crate::{FileError, Options, columns, quoted};

pub struct Sheet {
    pub table: Table,
    pub shape: Shape,
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
    /// What its discounts and its taxes may be. Once that is settled, each has one.
    pub discount: Vec<Unit>,
    pub tax: Vec<Unit>,
    pub locations: IndexSet<String>,
    pub unread: Unread,
}

impl Sheet {
    pub fn new(mut table: Table, survey: Survey, options: &Options) -> Result<Self, FileError> {
        let mut dates = options.dates.or(survey.dates.convention());
        if let (None, Some((row, cell))) = (dates, &survey.ambiguous_date) {
            // A spreadsheet that had turned the dates round would hardly have kept this very form.
            let is_as_exported = cell.len() == "03/04/24".len() && cell.matches('/').count() == 2;
            dates = table.layout.dates.filter(|_| is_as_exported && survey.dates.is_none());
            if dates.is_none() {
                let problem = format!(
                    "row {row}: the date {} is ambiguous; say which comes first with \
                     --dates day-first or --dates month-first",
                    quoted(cell)
                );
                return Err(FileError::new(&table.origin, problem));
            }
        }
        // Under this header some files have the fee, and some the way of shipping.
        let is_text = !survey.with_digits.contains(&Field::ShippingFee);
        if is_text
            && columns::fold(table.header_of(Field::ShippingFee)) == "shipping"
            && !table.layout.is_platform()
        {
            table.columns.ignore(Field::ShippingFee);
        }
        let units = |flag: Option<Unit>, figures: &Figures, fields: &[Field], rate, when_bare| {
            let is_bare =
                |field: &Field| !table.header_of(*field).to_lowercase().contains("amount");
            match flag {
                _ if table.layout.is_platform() => vec![Unit::Amount],
                Some(unit) => vec![unit],
                None if table.columns.has(rate) => {
                    figures.units_of_rate(table.header_of(rate)).into()
                }
                None if fields.iter().all(is_bare) => Vec::from(when_bare),
                None => vec![Unit::Amount],
            }
        };
        let (discounts, taxes) = (&survey.discounts, &survey.taxes);
        let fields = [Field::Discount, Field::OrderDiscount];
        let discount = units(
            options.discount,
            discounts,
            &fields,
            Field::DiscountRate,
            discounts.units_of_discount(),
        );
        let tax = units(options.tax, taxes, &[Field::Tax], Field::TaxRate, taxes.units_of_tax());
        let decimal = options.decimal.or(survey.decimal.convention());
        let Survey { shape, locations, unread, .. } = survey;
        Ok(Self { table, shape, decimal, dates, discount, tax, locations, unread })
    }

    /// Says which flag it takes, if neither the cells nor the totals have shown what they are.
    pub fn require_units(&self) -> Result<(), FileError> {
        let discounts = [Field::DiscountRate, Field::Discount, Field::OrderDiscount];
        let doubts = [
            (&self.discount, &discounts[..], "discount"),
            (&self.tax, &[Field::TaxRate, Field::Tax], "tax"),
        ];
        let Some((units, fields, flag)) = doubts.into_iter().find(|(units, ..)| units.len() > 1)
        else {
            return Ok(());
        };
        let header = fields.iter().map(|it| self.table.header_of(*it)).find(|it| !it.is_empty());
        let choices = units.iter().map(|unit| format!("--{flag} {unit} ({})", unit.example()));
        let problem = format!(
            "the column {} is ambiguous; say what it holds with {}",
            quoted(header.unwrap_or(flag)),
            Vec::from_iter(choices).join(" or ")
        );
        Err(FileError::new(&self.table.origin, problem))
    }
}
