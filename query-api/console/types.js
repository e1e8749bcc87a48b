// The parts of the API's answers that the console reads. Only the type checker loads this file.

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} status
 * @property {string | null} waiting_for
 * @property {string | null} waiting_since
 * @property {string | null} customer_id
 * @property {string} currency
 * @property {Line[]} lines
 * @property {boolean} prices_include_tax
 * @property {number} shipping_fee
 * @property {number} shipping_tax
 * @property {number} total
 * @property {{rate: string | null, tax: number}[]} taxes
 * @property {{method: string | null, pickup_point: string | null} | null} delivery
 * @property {string | null} invoice_note
 * @property {Record<string, string>} metadata
 * @property {Payment} payment
 * @property {(Units & {location: string})[]} allocations
 * @property {string | null} picking_since
 * @property {string | null} replaces
 * @property {string[]} replacements
 * @property {Parcel[]} parcels
 * @property {{reason: string, detail: string | null} | null} cancellation
 * @property {string} ordered_at
 * @property {number} position
 */

/**
 * @typedef {object} Payment
 * @property {string} method
 * @property {number} paid
 * @property {number} refunded
 * @property {number} refund_due
 * @property {number} due
 * @property {string | null} due_at
 * @property {number} authorised
 * @property {number} charged_back
 * @property {string | null} capture_before
 * @property {boolean} challenged
 * @property {string | null} last_error
 * @property {{amount: number, tender: string, reference: string | null}[]} receipts
 * @property {{refund_id: number, tender: string, amount: number, owed: number, waived: number, error: string | null}[]} refunds
 */

/**
 * @typedef {object} Line
 * @property {number} line
 * @property {string | null} sku
 * @property {string | null} name
 * @property {number} quantity
 * @property {number} unit_price
 * @property {number} discount
 * @property {number} tax
 * @property {number} total
 * @property {number} shipped
 * @property {number} returned
 * @property {number} refunded
 * @property {number} return_requested
 * @property {number} backordered
 * @property {number} removed
 * @property {boolean} ships
 * @property {string | null} tax_rate
 * @property {Record<string, string>} metadata
 */

/**
 * @typedef {object} Parcel
 * @property {number} parcel
 * @property {string | null} carrier
 * @property {string | null} tracking
 * @property {Units[]} lines
 * @property {string} dispatched_at
 * @property {string | null} delivered_at
 * @property {string | null} [lost_at]
 */

/**
 * @typedef {object} LogEvent
 * @property {string} id
 * @property {string} type
 * @property {string} stream
 * @property {number} position
 * @property {string} commit
 * @property {string} recorded_at
 * @property {string | null} caused_by
 * @property {string} actor
 * @property {Record<string, any>} data
 */

/**
 * @typedef {object} DeadLetter
 * @property {string} id
 * @property {string} service
 * @property {string | null} order_id
 * @property {{id: string, type: string} | null} event
 * @property {string} error
 * @property {number} attempts
 * @property {number} waiting
 * @property {string} failed_at
 * @property {boolean} discardable
 * @property {boolean} [retrying]
 * @property {string | null} [retry_at]
 */

/**
 * @typedef {object} Rebuild
 * @property {string} id
 * @property {string | null} name
 * @property {string | null} requested_at
 * @property {"running" | "done" | "failed" | "cancelled"} state
 * @property {number} position
 * @property {number} target
 * @property {number | null} differences
 * @property {string[]} first_differences
 * @property {string | null} error
 */

/** @typedef {{name: string, lag: number, dead_letters: number, retrying?: number, trouble: string | null}} Subscriber */
/** @typedef {{code: string, severity: "fault" | "warning", cause: string, cure: string}} ShopProblem */
/** @typedef {{head: number, idle: boolean, subscribers: Subscriber[], problems?: ShopProblem[]}} Status */
/** @typedef {Record<"statuses" | "waiting" | "owed" | "due" | "charged_back", Record<string, number>>} Summary */
/** @typedef {{day: string, currency: string, owed?: number, charged_back?: number} & Record<"orders" | "cancelled" | "paid" | "refunded", number>} Sales */
/** @typedef {Record<"total" | "paid" | "refunded" | "owed" | "due" | "charged_back", number>} Sums */
/** @typedef {{orders: number, complete: boolean, currencies: Record<string, Sums>}} Totals */
/** @typedef {Listing<Order> & {totals?: Totals}} OrderPage */
/** @typedef {{line: number, quantity: number}} Units */
/** @typedef {{name: string, path: string, amount_max?: number, lines?: Units[], shipping?: boolean}} Offer */
/** @typedef {{order: Order, revision: number, actions: Offer[]}} Offers */
/** @typedef {{order: Order, revision: number, events: Pick<LogEvent, "type" | "data">[]}} Preview */
/** @typedef {{name?: string, company?: string, tax_id?: string, address?: Record<string, string>}} Billing */
/** @typedef {{name?: string, email?: string, phone?: string, address?: Record<string, string>, billing?: Billing}} Contact */
/** @typedef {{note: number, text: string, actor: string, recorded_at: string}} Note */
/** @typedef {{name: string, operations: string[], locations: string[], time_zone: string}} Me */
/** @typedef {Record<"on_hand" | "reserved" | "available", number>} Balances */
/** @typedef {{sku: string, locations: (Balances & {location: string})[]} & Balances & Record<"expected" | "backordered" | "shortfall", number>} Stock */
/** @typedef {Record<"type" | "actor" | "recorded_at", string> & Record<"location" | "to" | "order_id" | "reason", string | null>} MovementTexts */
/** @typedef {MovementTexts & Record<"version" | "quantity" | "on_hand" | "reserved", number>} Movement */
/** @typedef {{name: string, position: number, frozen_at: string | null, digest: string | null}} FrozenSet */
/** @typedef {Record<string, string | number | null | undefined>} Params */

/**
 * The service that writes each of an order's streams, by category, in the order that they were declared.
 * @typedef {Map<string, string | null>} Owners
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | number | null}} Listing
 */

/**
 * What a page is given. `signal` aborts when the reader leaves it, and `drawn` is to be called once its data shows.
 * @typedef {{root: HTMLElement, id: string, params: Record<string, string>, signal: AbortSignal, drawn: () => void}} Visit
 */

export {};
