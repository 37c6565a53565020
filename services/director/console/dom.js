// Builds the page from text nodes only, so no name from a user can become markup.

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Leaves equal text alone, so that it can be selected and is not read out again.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * Replaces only the children that differ, for the same reason.
 * @param {HTMLElement} target
 * @param {HTMLElement[]} children
 */
export function setChildren(target, children) {
  if (target.children.length !== children.length) return target.replaceChildren(...children);
  children.forEach((child, index) => {
    if (!child.isEqualNode(target.children[index])) target.children[index].replaceWith(child);
  });
}
