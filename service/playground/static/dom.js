"use strict";

const byId = (id) => document.getElementById(id);
const on = (id, type, listener) => byId(id).addEventListener(type, listener);

// Strings become text nodes, so nothing that a user typed is ever parsed as HTML.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const textKey = (place) => `${place.message}.${place.part ?? ""}`;
const mentionKey = (mention) => `${textKey(mention)}:${mention.start}-${mention.end}`;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

function button(label, onClick) {
  const node = element("button", "", label);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

const turnOf = (place) => document.querySelector(`.turn[data-text="${textKey(place)}"]`);

// The words at some offsets, whatever boxes they are in.
function rangeOf(place) {
  const [walker, range] = [document.createTreeWalker(turnOf(place).querySelector(".bubble"), NodeFilter.SHOW_TEXT), new Range()];
  for (let position = 0; walker.nextNode(); position += walker.currentNode.length) {
    const node = walker.currentNode;
    if (position <= place.start && place.start < position + node.length) range.setStart(node, place.start - position);
    if (position < place.end && place.end <= position + node.length) range.setEnd(node, place.end - position);
  }
  return range;
}
