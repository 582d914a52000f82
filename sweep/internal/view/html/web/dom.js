/**
 * Spells out the characters that would hide or reorder text.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (c) => `‹${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}›`);
}

/**
 * Replaces an element's children. Strings only ever become text.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child) element.append(typeof child === 'string' ? visible(child) : child);
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Child | Child[])[]} children
 */
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/**
 * @param {Child | Child[]} label
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 */
function button(label, action, attributes = {}) {
  const element = h('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', action);
  return element;
}

/**
 * @param {string} label
 * @param {string[]} options
 * @param {number} selected
 * @param {(index: number) => void} action
 */
function chooser(label, options, selected, action) {
  const element = h('select', { 'aria-label': label }, options.map((option) => h('option', {}, option)));
  element.selectedIndex = selected;
  element.addEventListener('change', () => action(element.selectedIndex));
  return element;
}

/**
 * Lets a wide table scroll under its first column, and keeps the keyboard's focus clear of that.
 * @param {HTMLTableElement} table
 */
function scroller(table) {
  const element = h('div', { class: 'scroll' }, table);
  element.addEventListener('focusin', ({ target }) => {
    const names = table.rows[0].cells[0];
    if (!(target instanceof Element) || !target.matches(':focus-visible')) return;
    if (target.closest('th, td')?.matches(':first-child')) return;
    element.style.scrollPaddingLeft = `${names.offsetWidth + 4}px`;
    target.scrollIntoView({ block: 'nearest', inline: 'nearest' });
  });
  return element;
}

/**
 * Lets a variant's name break between its axes.
 * @param {string} name
 */
function breakable(name) {
  return name.split(/(?<=[,/])|(?=@)/).flatMap((piece) => [piece, h('wbr')]);
}

/**
 * @param {string} text
 * @param {string} kind
 */
function badge(text, kind = text) {
  return h('span', { class: 'badge', 'data-kind': kind }, text);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
function part(id, title, ...children) {
  return h('section', { id, 'aria-label': title }, h('h2', {}, title), ...children);
}

/**
 * Says how much of a list shows, and offers more.
 * @param {HTMLElement} element
 * @param {number} shown
 * @param {number} total
 * @param {string} noun
 * @param {() => void} more
 */
function fillPager(element, shown, total, noun, more) {
  const focused = element.contains(document.activeElement);
  const text = shown < total ? `${whole(shown)} of ${counted(total, noun)}` : counted(total, noun);
  fill(element, h('span', { role: 'status' }, text), shown < total && button('Show more', more));
  if (focused) element.querySelector('button')?.focus({ preventScroll: true });
}
