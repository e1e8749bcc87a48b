use super::Layout;
use crate::field::Field::*;

/// The orders report and the older sales history, from the American, British and Australian sites.
pub const ORDERS: Layout = Layout {
    name: "eBay orders",
    signatures: &["Sales Record Number"],
    columns: &[
        (OrderId, "Sales Record Number"),
        (OrderedAt, "Sale Date"),
        (Currency, "Currency"),
        (Sku, "Custom Label, Custom Label (SKU)"),
        (Name, "Item Title"),
        (Quantity, "Quantity"),
        (Price, "Sold For, Sale Price"),
        (ShippingFee, "Shipping and Handling, Postage and Handling, Postage and Packaging"),
        (OrderTax, "Seller Collected Tax; Sales Tax, US Tax"),
        (MarketplaceTax, "eBay Collected Tax"),
        (
            Fee,
            "Insurance, Cash on Delivery Fee, Additional Fee, Electronic Waste Recycling Fee, \
             Mattress Recycling Fee, Battery Recycling Fee, Tire Recycling Fee",
        ),
        (OrderTotal, "Total Price"),
        (PaidAt, "Paid on Date"),
        (ShippedAt, "Shipped on Date, Posted on Date, Dispatched on Date, Dispatch Date"),
        (DeliveryMethod, "Shipping Service, Postage Service, Delivery Service"),
        (Tracking, "Tracking Number"),
        (Email, "Buyer Email"),
        (Phone, "Ship to Phone, Post to Phone; Buyer Phone Number"),
        (Recipient, "Ship to Name, Post to Name; Buyer Name, Buyer Fullname"),
        (Line1, "Ship to Address 1, Post to Address 1; Buyer Address 1"),
        (Line2, "Ship to Address 2, Post to Address 2; Buyer Address 2"),
        (City, "Ship to City, Post to City; Buyer City, Buyer Town/City"),
        (Region, "Ship to State, Post to State, Post to County; Buyer State, Buyer County"),
        (
            PostalCode,
            "Ship to Zip, Post to Postcode, Post to Postal Code; Buyer Zip, Buyer Postcode",
        ),
        (Country, "Ship to Country, Post to Country; Buyer Country"),
        (BillingName, "Buyer Name, Buyer Fullname"),
        (BillingTaxId, "Buyer Tax Identifier Value"),
        (BillingLine1, "Buyer Address 1"),
        (BillingLine2, "Buyer Address 2"),
        (BillingCity, "Buyer City, Buyer Town/City"),
        (BillingRegion, "Buyer State, Buyer County"),
        (BillingPostalCode, "Buyer Zip, Buyer Postcode"),
        (BillingCountry, "Buyer Country"),
    ],
    unread: "Tax Status, Authenticity Verification Status, eBay Fulfillment Program, eBay Fulfilment Program, \
             eBay Fulfilment Programme",
    has_currency_signs: true,
    has_summary_rows: true,
    footers: &["record(s) downloaded", "seller id"],
    ..Layout::DEFAULT
};
