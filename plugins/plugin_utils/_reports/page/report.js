"use strict";
const form = document.getElementById("filter");
const cards = [...document.querySelectorAll(".finding")];

function filter() {
  const { host, fresh, shown } = form.elements;
  let some = 0;
  let all = 0;
  for (const card of cards) {
    const { severity, baseline, hosts, count } = card.dataset;
    const here = host.value ? hosts.split(" ").filter((one) => one === host.value).length : Number(count);
    card.hidden = !here || !form.elements[severity].checked || Boolean(fresh?.checked && baseline !== "new");
    some += card.hidden ? 0 : here;
    all += Number(count);
  }
  shown.value = `${some} of ${all} shown`;
}

// A link to a card opens it, also if it is filtered out.
function reveal(hash) {
  const card = document.getElementById(hash.slice(1));
  if (!(card instanceof HTMLDetailsElement)) return;
  if (card.hidden) {
    form.reset();
    filter();
  }
  card.open = true;
  card.querySelector("summary").focus();
  card.scrollIntoView();
}

if (form) {
  form.hidden = false;
  form.addEventListener("change", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link) setTimeout(reveal, 0, link.hash);
});
reveal(location.hash);

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of closed) details.open = false;
});
