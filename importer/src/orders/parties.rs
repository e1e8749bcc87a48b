//! Whom an order goes to and how, and whom it is billed to.

use ciranda_domain::events::private::{Address, Billing, Contact};
use ciranda_domain::services::order::Placement;
use ciranda_domain::terms::Delivery;

use super::rows::Rows;
use crate::field::Field::{self, *};

pub fn read(order: &mut Placement, rows: &Rows) {
    // An apostrophe in front keeps a spreadsheet from dropping the zeros of a postal code.
    let code = |field| rows.text(field).map(|text| text.trim_start_matches('\'').to_owned());
    let address = |[line1, line2, line3, city, region, postal_code, country]: [Field; 7]| {
        let rest = [line2, line3].into_iter().filter_map(|field| rows.text(field));
        unless_blank(Address {
            line1: rows.text(line1),
            line2: rest.reduce(|second, third| format!("{second}, {third}")),
            city: rows.text(city),
            region: rows.text(region),
            postal_code: code(postal_code),
            country: rows.text(country),
        })
    };
    order.contact = unless_blank(Contact {
        name: rows.text(Recipient),
        // A marketplace puts a note here once it withholds the address.
        email: rows.text(Email).filter(|text| text.contains('@')),
        phone: code(Phone),
        address: address([Line1, Line2, Line3, City, Region, PostalCode, Country]),
    });
    order.billing = unless_blank(Billing {
        name: rows.text(BillingName),
        company: rows.text(BillingCompany),
        tax_id: rows.text(BillingTaxId),
        address: address([
            BillingLine1,
            BillingLine2,
            BillingLine3,
            BillingCity,
            BillingRegion,
            BillingPostalCode,
            BillingCountry,
        ]),
    });
    let mut delivery = Delivery::default();
    delivery.method = rows.text(DeliveryMethod);
    order.delivery = unless_blank(delivery);
}

fn unless_blank<T: Default + PartialEq>(part: T) -> Option<T> {
    (part != T::default()).then_some(part)
}
