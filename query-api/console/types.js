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
 * @property {Payment} payment
 * @property {Parcel[]} parcels
 * @property {{series: string, number: number} | null} invoice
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
 * @property {string | null} last_error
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
 * @property {number} [backordered]
 * @property {number} [removed]
 * @property {boolean} [ships]
 */

/**
 * @typedef {object} Parcel
 * @property {number} parcel
 * @property {string | null} carrier
 * @property {string | null} tracking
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
 */

/**
 * @typedef {object} Rebuild
 * @property {"running" | "done" | "failed"} state
 * @property {number} position
 * @property {number} target
 * @property {number | null} differences
 * @property {string[]} first_differences
 * @property {string | null} error
 */

/** @typedef {{name: string, lag: number, dead_letters: number, retrying?: number, trouble: string | null}} Subscriber */
/** @typedef {{code: string, severity: "fault" | "warning", cause: string, cure: string}} ShopProblem */
/** @typedef {{head: number, idle: boolean, subscribers: Subscriber[], problems?: ShopProblem[]}} Status */
/** @typedef {Record<"statuses" | "waiting" | "owed", Record<string, number>>} Summary */
/** @typedef {{day: string, currency: string} & Record<"orders" | "cancelled" | "paid" | "refunded", number>} Sales */
/** @typedef {{location: string, on_hand: number}} Shelf */
/** @typedef {{sku: string, on_hand: number, reserved: number, available: number, locations: Shelf[]}} Stock */
/** @typedef {{name: string, position: number}} FrozenSet */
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
 * What a page is given. `signal` aborts when the reader leaves it.
 * @typedef {{root: HTMLElement, id: string, params: Record<string, string>, signal: AbortSignal}} Visit
 */

export {};
