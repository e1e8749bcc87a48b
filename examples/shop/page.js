// The checkout page. It sends a basket and a card, and then does what the order waits for.

const element = (id) => document.getElementById(id);
const euros = (cents) => (cents / 100).toLocaleString(undefined, { style: "currency", currency: "EUR" });

/** How many of the four steps each status has completed. */
const STEPS = { pending: 1, confirmed: 1, paid: 2, partially_shipped: 2, shipped: 3, delivered: 4, cancelled: 0 };
const NEWS = {
  pending: "One moment…",
  paid: "Thank you. We are packing your order.",
  shipped: "Your order is on its way.",
  delivered: "Your order has arrived.",
};
const REASONS = { out_of_stock: "we do not have that many", payment_expired: "it was not paid in time" };

// The id is in the address once the order is placed, so a reload finds the same order.
const id = location.hash.slice(1) || crypto.randomUUID();
const basket = {};
let order = null;
let challengeShown = 0;

async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/orders/${id}${path}`, options);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail, { cause: answer.code });
  return answer;
}

function complain(error) {
  element("problem").textContent = `That did not work: ${error.message}.`;
}

async function showCatalogue() {
  const catalogue = await (await fetch("/catalogue")).json();
  const addUp = () => {
    element("total").value = euros(catalogue.reduce((sum, item) => sum + item.unit_price * (basket[item.sku] ?? 0), 0));
  };
  for (const { sku, name, unit_price } of catalogue) {
    const row = element("item").content.cloneNode(true);
    row.querySelector("span").textContent = `${name}, ${euros(unit_price)}`;
    row.querySelector("input").oninput = ({ target }) => {
      basket[sku] = Number(target.value);
      addUp();
    };
    element("item").before(row);
  }
  addUp();
}

/** The first card places the order. Any later one is another attempt at the same order. */
async function pay() {
  element("problem").textContent = "";
  const token = element("card").value;
  if (order) return call("/card", { token, attempts: order.attempts });
  if (!Object.values(basket).some(Boolean)) throw new Error("the basket is empty");
  // If the answer to an earlier try was lost, the order is there already, with that try's card.
  await call("", { basket, token }).catch((error) => {
    if (error.cause !== "order_id_taken") throw error;
  });
  history.replaceState(null, "", `#${id}`);
  follow();
}

function follow() {
  element("basket").disabled = element("payment").disabled = true;
  new EventSource(`/orders/${id}/progress`).onmessage = ({ data }) => show(JSON.parse(data));
}

function show(latest) {
  order = latest;
  const { status, waiting_for, challenged, last_error, attempts, reason } = order;
  element("order").hidden = false;
  element("payment").disabled = waiting_for !== "buyer";
  [...element("steps").children].forEach((step, index) => step.classList.toggle("done", index < STEPS[status]));
  element("news").textContent =
    reason ? `Your order is cancelled: ${REASONS[reason] ?? "we could not accept it"}.`
    : last_error ? `That card did not go through (${last_error}). Your goods are kept for you: try another.`
    : challenged ? "Your bank wants to check that this is you."
    : NEWS[status];
  if (challenged && challengeShown < attempts) {
    challengeShown = attempts;
    answerChallenge().catch(complain);
  }
}

async function answerChallenge() {
  // This has the `client_secret` that Stripe.js would open the bank's page with.
  await call("/challenge");
  const bank = element("bank");
  bank.returnValue = "fail";
  bank.showModal();
  await new Promise((closed) => (bank.onclose = closed));
  await call("/challenge", { outcome: bank.returnValue });
}

element("checkout").onsubmit = (event) => {
  event.preventDefault();
  pay().catch(complain);
};
if (location.hash) {
  element("basket").hidden = true;
  follow();
} else {
  showCatalogue().catch(complain);
}
