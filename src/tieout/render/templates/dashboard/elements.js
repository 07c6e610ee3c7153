// Making parts of the page. Names reach it as text nodes, or in HTML that the template escaped.
const SVG = "http://www.w3.org/2000/svg";
const SEVERITY_TONES = { CRITICAL: "bad", WARNING: "warn", INFO: "muted" };
const SHOWN_OF_A_LONG_LIST = 5;
const COPIED_MILLISECONDS = 1500;

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function button(className, label, action) {
  return Object.assign(element("button", className, label), { type: "button", onclick: action });
}

function unpack(holder) {
  const bytes = Uint8Array.from(atob(holder.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

// The end of a long list is folded away on screen only, so that paper has it all.
function fold(list) {
  const rest = [...list.children].slice(SHOWN_OF_A_LONG_LIST);
  if (!rest.length) return;
  for (const item of rest) item.classList.add("folded");
  const more = button("more", `Show ${rest.length} more`, () => {
    for (const item of rest) item.classList.remove("folded");
    more.remove();
  });
  list.after(more);
}

// Where the browser withholds the clipboard, the text is left selected for the reader to copy.
async function copy(trigger) {
  const text = trigger.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    trigger.textContent = "Copied";
  } catch {
    trigger.textContent = "Selected";
  }
  setTimeout(() => (trigger.textContent = "Copy"), COPIED_MILLISECONDS);
}
