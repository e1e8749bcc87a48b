//! Files that people make themselves, or dump from a database.
//!
//! Nothing here may change an order that the first release read rightly, or importing its file again
//! would not be a repeat. So contacts and an order's location are read only with `--map`.

use super::{Holds, Layout};
use crate::field::Field::{self, *};

const ORDER_ID: (Field, &str) = (
    OrderId,
    "Order ID, Order No, Order Number, Order Ref, Invoice No, Invoice Number, Invoice ID; \
     Order, Invoice, ID",
);
const SKU: (Field, &str) =
    (Sku, "SKU; Stock Code, Product Code, Item Code, Product ID, Item ID, Item SKU");

/// A layout with these columns, and those that are about a whole order in any file.
macro_rules! with_order_columns {
    ($($column:expr,)*) => {
        &[
            $($column,)*
            ORDER_ID,
            (OrderedAt, "Ordered At, Order Date; Invoice Date, Date, Date Time, Created At; \
                         Sale Date, Purchase Date, Date Ordered, Date Created, Placed At"),
            (CustomerId, "Customer ID, Customer No, Customer Number"),
            (Currency, "Currency, Currency Code; Order Currency"),
            (ShippingFee, "Shipping Fee; Shipping Cost, Shipping Amount; Shipping, Postage, Freight"),
            (ShippingTax, "Shipping Tax"),
            (Refunded, "Refunded Amount, Refund Amount, Amount Refunded"),
            (Status, "Order Status; Status"),
            (PaymentStatus, "Payment Status, Financial Status"),
            (FulfilmentStatus, "Fulfilment Status, Fulfillment Status; Shipping Status, Delivery Status"),
            (PaidAt, "Paid At, Paid Date, Date Paid"),
            (ShippedAt, "Shipped At, Shipped Date, Date Shipped, Fulfilled At"),
            (DeliveredAt, "Delivered At, Delivered Date, Date Delivered"),
            (CancelledAt, "Cancelled At, Canceled At, Cancelled Date, Date Cancelled"),
            (Carrier, "Carrier"),
            (Tracking, "Tracking Number; Tracking"),
        ]
    };
}

pub const LINES: Layout = Layout {
    name: "order lines",
    columns: with_order_columns![
        SKU,
        (Name, "Product Name, Item Name, Description; Name, Product, Item, Title"),
        (Quantity, "Quantity, Qty; Units, Quantity Ordered"),
        (Price, "Unit Price; Price, Price Each, Item Price"),
        (Discount, "Discount Amount; Discount"),
        (DiscountRate, "Discount Rate; Discount %, Discount (%), Discount Percent"),
        (Tax, "Tax Amount; Tax"),
        (TaxRate, "Tax Rate, VAT Rate; Tax %, Tax (%), VAT %, VAT (%)"),
        (QuantityShipped, "Quantity Shipped, Shipped Quantity, Qty Shipped"),
        (OrderDiscount, "Order Discount"),
        (OrderTax, "Order Tax"),
        (LineTotal, "Line Total; Item Total, Line Amount"),
        (OrderTotal, "Order Total; Grand Total, Invoice Total"),
        (Total, "Total; Total Price, Total Amount; Amount"),
    ],
    unread: "Subtotal, Total Items",
    ..Layout::DEFAULT
};

pub const ORDERS: Layout = Layout {
    name: "orders without their lines",
    holds: Holds::Orders,
    columns: with_order_columns![
        (OrderDiscount, "Order Discount; Discount Amount; Discount"),
        (OrderTax, "Order Tax; Tax Amount; Tax"),
        (
            OrderTotal,
            "Order Total; Grand Total, Invoice Total; Total; Total Price, Total Amount; Amount"
        ),
    ],
    unread: "Subtotal, Total Items",
    ..Layout::DEFAULT
};

pub const STOCK: Layout = Layout {
    name: "stock counts",
    holds: Holds::Stock,
    columns: &[
        SKU,
        (OnHand, "On Hand, Quantity On Hand, Qty On Hand; Quantity, Qty, Stock, In Stock, Count"),
        (Location, "Location, Location Name; Warehouse, Store, Site"),
    ],
    ..Layout::DEFAULT
};
