"use strict";

const byId = (id) => document.getElementById(id);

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
